# @package _global_
# The one net of the predecessor SalGAN360: 90° faces, fixed equal weights.
defaults:
  - /experiment/chao2021/branch
  - override /loss: fixed1

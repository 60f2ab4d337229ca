# @package _global_
# SalGAN360: 0.7·S90 + 0.3·S360 from one net. fusion.branches=[a run of chao2021/salgan360_branch].
defaults:
  - /experiment/chao2021/fusion

fusion:
  also_whole_panorama: true
  alpha: 0.7

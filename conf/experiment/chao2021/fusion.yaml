# @package _global_
# MV-SalGAN360's fusion: fusion.branches=[FOV90,FOV120,FOV360].
defaults:
  - override /views: null
  - override /net: null
  - override /bias: null
  - override /model: fusion
  - override /loss: null
  - override /optim: null

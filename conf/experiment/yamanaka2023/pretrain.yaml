# @package _global_
# A MainNet with a centre bias, on flat pictures.
defaults:
  - /experiment/pretrain
  - override /net: densesal
  - override /bias: single
  - override /loss: kld
  - override /optim: yamanaka2023

data:
  size: ${scaled:32,[144,192],[480,640]}
  batch_size: ${scaled:2,8,1}
optim:
  backbone_lr: ${scaled:1.0e-4,3.0e-4,null}
trainer:
  max_epochs: ${scaled:1,6,5}

# @package _global_
# Pretraining on flat pictures. By default SalGAN's first stage, with BCE.
defaults:
  - override /data: flat
  - override /views: null
  - override /net: salgan
  - override /model: pretrain
  - override /loss: bce
  - override /optim: salgan

trainer:
  max_epochs: ${scaled:1,12,15}

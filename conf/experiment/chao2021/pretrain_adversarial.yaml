# @package _global_
# SalGAN's second stage. Give the first as start_from.
defaults:
  - /experiment/pretrain
  - override /adversary: salgan
  - override /optim: chao2021

optim:
  lr: ${scaled:1.0e-3,1.0e-4,3.0e-4}
  schedule: constant
trainer:
  max_epochs: ${scaled:1,1,90}

# @package _global_
# The shipped model `fast`: a MobileNetV3 that sees the whole sphere and, larger, the horizon.
defaults:
  - /pretraining: flat
  - override /views: strips
  - override /model: multiscale
  - override /loss: kld_cc

views:
  scales:
    - {height: "${scaled:32,320,320}", size: "${scaled:[32,96],[320,768],[320,768]}", count: 1}
    - {height: "${scaled:64,672,672}", size: "${scaled:[32,160],[224,1472],[224,1472]}", count: 1}
net:
  levels: ${scaled:null,[3,4],[3,4]}
  frozen: ${scaled:false,[conv_stem,bn1,blocks.0,blocks.1,blocks.2],[conv_stem,bn1,blocks.0,blocks.1,blocks.2]}
  dropout: 0.1
  unbounded: true
pipeline:
  panorama_height: ${scaled:64,672,672}
model:
  colour: 0.3
  blank: 0.05
  steadiness: 6.0
optim:
  lr: 2.0e-3
  backbone_lr: 2.0e-4
trainer:
  max_epochs: ${scaled:1,8,8}
pretraining:
  model:
    steadiness: 5.0
  data:
    size: ${scaled:32,[224,288],[224,288]}
  optim:
    backbone_lr: 3.0e-4
  trainer:
    max_epochs: ${scaled:1,3,3}
select: last
halve_weights: true

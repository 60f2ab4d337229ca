# @package _global_
# The shipped model `fast`, whose file is this run's model.safetensors.
defaults:
  - override /views: grid
  - override /loss: kld_cc

views:
  step: ${scaled:90,60,60}
  size: ${scaled:32,256,256}
net:
  dropout: 0.2
model:
  supervise: sphere
pipeline:
  panorama_height: ${scaled:64,512,512}
  map_height: ${scaled:32,128,128}
finish:
  blur: 3.0
  latitude_bands: 18
data:
  map_height: ${scaled:32,128,128}
  random_yaw: true
  mirror: true
optim:
  lr: 2.0e-3
trainer:
  max_epochs: ${scaled:1,8,8}
select: last
halve_weights: true

# @package _global_
# The shipped model `fast`. Its file is the run's model.safetensors.
defaults:
  - override /views: panorama
  - override /loss: kld_cc

data:
  random_yaw: true
  mirror: true
model:
  supervise: sphere
pipeline:
  panorama_height: ${scaled:64,512,512}
  map_height: ${scaled:32,128,128}
finish:
  blur: 3.0
  latitude_bands: 18
select: last
halve_weights: true

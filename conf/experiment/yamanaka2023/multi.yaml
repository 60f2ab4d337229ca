# @package _global_
# Several angles of view, integrated by attention. Give a pretrained or single-angle run as start_from.
defaults:
  - /experiment/yamanaka2023/single
  - override /model: integrator

views:
  fov: [100, 110, 120]
trainer:
  max_epochs: ${scaled:1,3,6}

# @package _global_
# Sets of angles of view for Yamanaka's integrator.
defaults:
  - override /experiment: yamanaka2023/multi

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      views.fov: "[100,110],[100,120],[100,110,120]"
      seed: 0,1,2

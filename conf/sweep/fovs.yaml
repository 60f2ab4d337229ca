# @package _global_
# Sets of fields of view for Chao's combinator.
defaults:
  - override /experiment: chao2021/combinator

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      views.fov: "[90,120],[90,360],[90,120,360]"
      seed: 0,1,2

# @package _global_
# Sets of fields of view for Chao's combinator.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: chao2021/combinator
      views.fov: "[90,120],[90,360],[90,120,360]"
      seed: 0,1,2

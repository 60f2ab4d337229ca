# @package _global_
# Test scores of three fusion.branches at fixed (α, β). To choose (α, β), run one fusion without them.
defaults:
  - override /experiment: chao2021/fusion

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      fusion.alpha: 0.2,0.4,0.6
      fusion.beta: 0.0,0.2,0.4

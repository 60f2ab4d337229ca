# @package _global_
# Test scores of three fusion.branches at fixed (α, β). To choose (α, β), run one fusion without them.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: chao2021/fusion
      fusion.alpha: 0.2,0.4,0.6
      fusion.beta: 0.0,0.2,0.4

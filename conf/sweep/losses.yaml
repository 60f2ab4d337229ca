# @package _global_
# Fixed and adaptive weights of the loss terms, for any experiment.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      loss: fixed1,fixed10,adaptive,adaptive_stretch
      seed: 0,1,2

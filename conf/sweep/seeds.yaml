# @package _global_
# Five seeds of any experiment.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(5)

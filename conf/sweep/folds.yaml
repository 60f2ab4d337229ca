# @package _global_
# Four-fold cross-validation of any experiment.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.folds: 4
      data.fold: range(4)

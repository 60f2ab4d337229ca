# @package _global_
fusion:
  # Checkpoints or run folders.
  branches: ???
  # Adds the first branch's net, run on the whole panorama, as the last branch.
  also_whole_panorama: false
  # The shares of the first and second branch; the last takes the rest. Or `weights`, one for each branch.
  alpha: null
  beta: null
  weights: null
  # With none of these, every weighting in units of 1/steps is tried on the validation pictures.
  steps: 10

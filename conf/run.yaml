# What `train` and `evaluate` share.
seed: 0
# How maps are scored.
protocol: sphere

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    # A sweep's job name follows from its command, so repeating the command finds the folder again.
    dir: outputs/sweeps/${hydra.job.name}
  # The run writes its own resolved config.yaml, once it knows that the folder is free.
  output_subdir: null
  job:
    chdir: false

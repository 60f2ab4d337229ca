# What `train` and `evaluate` share.
seed: 0
# How maps are scored.
protocol: sphere

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  # The run writes its own resolved config.yaml, once it knows that the folder is free.
  output_subdir: null
  job:
    chdir: false

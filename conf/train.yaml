defaults:
  - run
  - _self_
  - data: panoramas
  - views: cube
  - net: readout
  - model: branch
  - loss: kld
  - optim: adamw
  - trainer: default
  - logger: offline
  - scale: cpu
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# The validation metric that chooses the epoch to keep, or `last`.
select: cc
# Whether model.safetensors holds its kernels in float16.
halve_weights: false
# What differs from `views` in validation, testing and prediction, such as {step: 10}.
test_views: {}

hydra:
  help:
    app_name: omnisal train
    header: "Train a model. Example: omnisal train experiment=fast data.root=DIR"

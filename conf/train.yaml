defaults:
  - run
  - _self_
  - data: panoramas
  - views: cube
  - net: readout
  - bias: none
  - model: branch
  - loss: kld
  - adversary: null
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
# Whether the nets go through torch.compile.
compile: false
# A checkpoint or run folder whose net to start from; for a combinator, one or a list with one for each FoV.
start_from: null
# Whether SalGAN's last three layers start afresh all the same.
fresh_last_layers: false

hydra:
  help:
    app_name: omnisal train
    header: "Train a model. Example: omnisal train experiment=fast data.root=DIR"

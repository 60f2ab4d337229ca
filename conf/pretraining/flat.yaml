# A first stage on flat pictures, which runs if `pretraining.data.root` is set and `start_from` is not.
# Each section replaces the run's own; `trainer` adds to it.
defaults:
  - /data@data: flat
  - /loss@loss: kld
  - /optim@optim: adamw
  - /bias@bias: single
  - _self_

model:
  _target_: omnisal.tasks.pretrain.PretrainTask
  enlarge: 2
  steadiness: 0.0
pipeline:
  _target_: omnisal.pipeline.flat.FlatModel
select: last
halve_weights: false
data:
  batch_size: ${scaled:2,8,8}
  map_size: ${scaled:16,[48,64],[48,64]}
  mirror: true
  validate: false
  test: false
bias:
  size: 8
optim:
  lr: 2.0e-3
  bias_lr: 1.0e-2
trainer:
  max_epochs: ???

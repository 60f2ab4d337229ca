# @package _global_
model:
  _target_: omnisal.tasks.pretrain.PretrainTask

pipeline:
  _target_: omnisal.pipeline.flat.FlatModel

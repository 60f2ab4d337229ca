# @package _global_
defaults: [branch, _self_]

model:
  _target_: omnisal.tasks.integrator.IntegratorTask

pipeline:
  _target_: omnisal.pipeline.integrator.Integrator
  arch: 4
  attention_width: ${scaled:4,16,512}

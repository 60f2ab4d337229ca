_target_: omnisal.tasks.optim.Optim
name: adamw
lr: 1.0e-3
backbone_lr: 1.0e-4
weight_decay: 0.01
schedule: cosine
options: {}

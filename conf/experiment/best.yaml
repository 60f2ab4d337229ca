# @package _global_
# The shipped model `best`: a readout on a frozen DINOv2-B, which sees the whole sphere and, twice as large, the horizon.
defaults:
  - /pretraining: flat
  - override /views: strips
  - override /net: dino
  - override /model: multiscale
  - override /loss: kld_cc

views:
  scales:
    - {height: "${scaled:28,448,448}", size: "${scaled:[28,42],[448,560],[448,560]}", count: 2}
    - {height: "${scaled:56,896,896}", size: "${scaled:[28,42],[308,504],[308,504]}", count: 4}
net:
  members: ${scaled:2,4,4}
pipeline:
  panorama_height: ${scaled:64,896,896}
model:
  poses: 2
  blank: 0.25
optim:
  lr: 4.0e-4
trainer:
  max_epochs: ${scaled:1,28,28}
pretraining:
  data:
    size: ${scaled:28,[210,280],[210,280]}
    mirror: false
  optim:
    lr: 1.0e-3
  trainer:
    max_epochs: ${scaled:1,36,36}
# Where the frozen backbone's features are kept for later epochs and runs, or null.
feature_cache: ${scaled:null,outputs/features,outputs/features}
select: last
halve_weights: true

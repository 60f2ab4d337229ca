# @package _global_
defaults:
  - override /net: tiny
  - override /loss: hellinger
  - override /data: json_gaze

optim:
  lr: 1.0e-2

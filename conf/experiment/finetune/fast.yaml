# @package _global_
# The shipped model `fast`, trained further on your own study. It keeps the epoch that is best on validation data.
defaults:
  - /experiment/fast
  - _self_

start_from: ${scaled:null,fast,fast}
optim:
  lr: 5.0e-4
  backbone_lr: 5.0e-5
select: cc

# @package _global_
# The shipped model `best`, trained further on your own study. It keeps the epoch that is best on validation data.
defaults:
  - /experiment/best
  - _self_

start_from: ${scaled:null,best,best}
optim:
  lr: 2.0e-4
select: cc

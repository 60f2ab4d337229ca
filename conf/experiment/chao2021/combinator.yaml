# @package _global_
# The end-to-end structure. Give a pretrained SalGAN, or the three branches, as start_from.
defaults:
  - override /views: cube
  - override /net: salgan
  - override /model: combinator
  - override /loss: adaptive_stretch
  - override /optim: chao2021

views:
  fov: [90, 120, 360]
test_views:
  step: ${views.step}
loss:
  pool: 1
optim:
  head_lr: ${scaled:1.0e-2,5.0e-3,3.0e-4}
data:
  random_yaw: ${scaled:true,true,false}
trainer:
  max_epochs: ${scaled:1,4,301}
  check_val_every_n_epoch: ${scaled:1,2,10}

# @package _global_
# One branch of MV-SalGAN360: views.fov is 60, 90, 120 or 360. Give the pretrained SalGAN as start_from.
defaults:
  - override /views: cube
  - override /net: salgan
  - override /loss: adaptive_stretch
  - override /adversary: salgan
  - override /optim: chao2021

fresh_last_layers: ${scaled:true,false,true}
data:
  batch_size: 4
  views_per_batch: 4
  visits: ${scaled:2,6,6}
  random_yaw: ${scaled:true,true,false}
trainer:
  max_epochs: ${scaled:2,4,301}
  check_val_every_n_epoch: ${scaled:1,2,10}

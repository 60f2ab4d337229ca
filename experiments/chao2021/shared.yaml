# Runs that several tables use. `@name` stands for a run's model.
protocol: salient360-2017
runs:
  salgan_bce: experiment=pretrain seed=0
  salgan: experiment=chao2021/pretrain_adversarial start_from=@salgan_bce seed=0
  untuned60: experiment=chao2021/branch views.fov=60 start_from=@salgan trainer.max_epochs=0 fresh_last_layers=false seed=0
  untuned90: experiment=chao2021/branch views.fov=90 start_from=@salgan trainer.max_epochs=0 fresh_last_layers=false seed=0
  untuned120: experiment=chao2021/branch views.fov=120 start_from=@salgan trainer.max_epochs=0 fresh_last_layers=false seed=0
  untuned360: experiment=chao2021/branch views.fov=360 start_from=@salgan trainer.max_epochs=0 fresh_last_layers=false seed=0
  fov90: experiment=chao2021/branch views.fov=90 start_from=@salgan
  fov120: experiment=chao2021/branch views.fov=120 start_from=@salgan
  fov360: experiment=chao2021/branch views.fov=360 start_from=@salgan
  two_fovs: experiment=chao2021/fusion fusion.branches=[@fov90,@fov360]
  mv_salgan360: experiment=chao2021/fusion fusion.branches=[@fov90,@fov120,@fov360]
  salgan360_net: experiment=chao2021/salgan360_branch start_from=@salgan
  salgan360: experiment=chao2021/salgan360 fusion.branches=[@salgan360_net]

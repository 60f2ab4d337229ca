# @package _global_
model:
  _target_: omnisal.tasks.branch.BranchTask
  supervise: views
  freeze_net: false

pipeline:
  _target_: omnisal.pipeline.branch.Branch
  panorama_height: ${scaled:64,256,1024}
  map_height: ${scaled:32,128,512}

finish:
  _target_: omnisal.nets.finish.SphereFinish
  blur: 0.0
  latitude_bands: 0

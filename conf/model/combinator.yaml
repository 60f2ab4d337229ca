# @package _global_
model:
  _target_: omnisal.tasks.combinator.CombinatorTask

pipeline:
  _target_: omnisal.pipeline.combinator.Combinator
  width: ${scaled:4,16,64}
  panorama_height: ${scaled:64,256,1024}
  map_height: ${scaled:32,128,512}

finish:
  _target_: omnisal.nets.finish.SphereFinish
  blur: 0.0
  latitude_bands: 0

# @package _global_
model:
  _target_: omnisal.tasks.multiscale.MultiscaleTask
  poses: null
  colour: 0.0
  blank: 0.0
  steadiness: 0.0

pipeline:
  _target_: omnisal.pipeline.multiscale.Multiscale
  panorama_height: ???
  map_height: ${scaled:32,128,128}

finish:
  _target_: omnisal.nets.finish.SphereFinish
  blur: [2.5, 6.0, 20.0]
  latitude_bands: 18
  offset: true
  stretch: true

data:
  # The task cuts the views itself, after posing the picture.
  views: []
  test: true
  map_height: ${scaled:32,128,128}

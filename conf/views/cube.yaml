# @package _global_
# A cube that is turned in steps. `fov` may be 360, for the whole panorama, or a list.
views:
  _target_: omnisal.sphere.view_sets.view_sets
  layout: cube
  step: ${scaled:90,45,45}
  fov: 90
  size: ${scaled:32,[96,128],[192,256]}
  merged_fov: 90

# What differs from `views` in validation, testing and prediction.
test_views:
  step: ${scaled:30,30,10}

# @package _global_
# Upright views on a grid of directions; a step of 45° gives 26. `fov` may be a list.
views:
  _target_: omnisal.sphere.view_sets.view_sets
  layout: grid
  step: ${scaled:60,45,45}
  fov: 100
  size: ${scaled:32,128,500}
  merged_fov: null

test_views: {}

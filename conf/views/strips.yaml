# @package _global_
# Bands of the equirectangular picture, for model=multiscale. Each is cut from the panorama at `height` into `count`
# overlapping windows of `size`. The first is as high as the panorama.
views:
  _target_: omnisal.sphere.strip.strips
  scales: ???

test_views: {}

# @package _global_
# The whole panorama, with columns from across the seam on each side.
views:
  _target_: omnisal.sphere.WholePanorama
  size: ${scaled:64,384,384}
  margin: ${scaled:16,64,64}

test_views: {}

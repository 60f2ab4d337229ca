"""Geometry on the sphere. Angles are degrees; panoramas are equirectangular tensors shaped (..., H, W)."""

from omnisal.sphere.area import area_weights, to_density
from omnisal.sphere.blur import gaussian_blur, sum_of_gaussians
from omnisal.sphere.directions import (
    count_points,
    from_unit_square,
    pixel_directions,
    to_directions,
    to_unit_square,
    to_vectors,
)
from omnisal.sphere.sampling import resize, rotate
from omnisal.sphere.strip import Strip
from omnisal.sphere.view_sets import cube, direction_grid
from omnisal.sphere.viewports import Viewports
from omnisal.sphere.views import Views
from omnisal.sphere.whole import WholePanorama

__all__ = [
    "Strip",
    "Viewports",
    "Views",
    "WholePanorama",
    "area_weights",
    "count_points",
    "cube",
    "direction_grid",
    "from_unit_square",
    "gaussian_blur",
    "pixel_directions",
    "resize",
    "rotate",
    "sum_of_gaussians",
    "to_density",
    "to_directions",
    "to_unit_square",
    "to_vectors",
]

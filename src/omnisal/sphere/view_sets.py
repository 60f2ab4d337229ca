"""Sets of views that cover the sphere."""

import math
from collections.abc import Sequence
from typing import Literal

from omnisal.sphere.viewports import Viewports
from omnisal.sphere.views import Pose, Views
from omnisal.sphere.whole import WholePanorama

FINEST_STEP = 1.0


def cube(step: float = 90, fov: float = 90, size: int | Sequence[int] = 256) -> Viewports:
    """The six faces of a cube, pitched and then yawed by each multiple of `step` below 90°.

    Steps of 90°, 45°, 30° and 10° give 6, 24, 54 and 486 views. Each face spans `fov` both ways, whatever its size.
    Faces narrower than 90° would leave holes at any step, so their cubes are yawed through 180°: twice as many views.
    """
    if not FINEST_STEP <= step <= 90:
        raise ValueError(f"step must be {FINEST_STEP:g}° to 90°, not {step}")
    pitches = [index * step for index in range(math.ceil(90 / step - 1e-9))]
    yaws = pitches + [yaw + 90 for yaw in pitches if fov < 90]
    faces = [face for yaw in yaws for pitch in pitches for face in _faces(yaw, pitch)]
    return Viewports(faces, (fov, fov), size)


def _faces(yaw: float, pitch: float) -> list[Pose]:
    """Front, right, back, left, top and bottom of a cube whose front face looks at (yaw, pitch)."""
    return [
        (yaw, pitch, 0),
        (yaw + 90, 0, pitch),
        (yaw - 180, -pitch, 0),
        (yaw - 90, 0, -pitch),
        (yaw - 180, 90 - pitch, 180),
        (yaw, pitch - 90, 0),
    ]


def direction_grid(step: float = 45, fov: float = 100, size: int | Sequence[int] = 256) -> Viewports:
    """Upright views every `step` degrees of pitch and yaw, with one at each pole, from top to bottom.

    Steps of 90°, 60°, 45° and 30° give 6, 14, 26 and 62 views. Each spans `fov` both ways, whatever its size.
    """
    if not FINEST_STEP <= step <= 90 or not math.isclose(180 / step, round(180 / step)):
        raise ValueError(f"step must be {FINEST_STEP:g}° to 90° and divide 180°, not {step}")
    rings = round(180 / step)
    between = [(column * step - 180, 90 - ring * step) for ring in range(1, rings) for column in range(2 * rings)]
    return Viewports([(0, 90), *between, (0, -90)], (fov, fov), size)


def view_sets(
    layout: Literal["cube", "grid"],
    step: float,
    fov: float | Sequence[float],
    size: int | Sequence[int],
    merged_fov: float | None = None,
    feather: bool = False,
) -> Views | list[Views]:
    """One set of views for one angle, and a list of sets for a list, narrowest first. 360° is the whole panorama."""
    if isinstance(fov, Sequence):
        if not fov or len(set(fov)) < len(fov):
            raise ValueError(f"fov must list one or more angles, each once, not {list(fov)}")
        return [_view_set(layout, step, angle, size, merged_fov, feather) for angle in sorted(fov)]
    return _view_set(layout, step, fov, size, merged_fov, feather)


def _view_set(
    layout: str, step: float, fov: float, size: int | Sequence[int], merged_fov: float | None, feather: bool
) -> Views:
    if fov == 360:
        return WholePanorama(size)
    if not 0 < fov < 180:
        raise ValueError(f"fov must be above 0° and below 180°, or 360 for the whole panorama, not {fov}")
    poses = (cube if layout == "cube" else direction_grid)(step, fov).poses
    return Viewports(poses, (fov, fov), size, merged_fov=merged_fov, feather=feather)

"""A prediction's hotspots, opening view and tile shares, as `omnisal predict` writes them."""

from dataclasses import asdict, dataclass
from typing import Any

from omnisal.io.maps import Map
from omnisal.report.scene import Layer, describe_map
from omnisal.sphere.directions import Size
from omnisal.vr import Hotspot, View, tile_shares
from omnisal.vr.hotspots import DEFAULT_COUNT, DEFAULT_RADIUS
from omnisal.vr.opening import DEFAULT_FOV, Fov
from omnisal.vr.shares import DEFAULT_GRID


@dataclass(frozen=True)
class Highlights:
    """Which to look for."""

    count: int = DEFAULT_COUNT
    fov: Fov = DEFAULT_FOV
    max_pitch: float = 90
    grid: Size = DEFAULT_GRID

    def find(self, saliency: Map) -> Layer:
        return describe_map("Prediction", saliency, self.count, self.fov, self.max_pitch)

    def as_json(self, saliency: Map, found: Layer, thumbnail: str) -> dict[str, Any]:
        opening = tiles = None
        if view := found.opening:
            fov = {"vertical": view.fov[0], "horizontal": view.fov[1]}
            opening = _rounded(view) | {"fov": fov, "max_pitch": self.max_pitch, "thumbnail": thumbnail}
            tiles = {"rows": self.grid[0], "columns": self.grid[1], "shares": tile_shares(saliency, self.grid).tolist()}
        hotspots = [_rounded(hotspot) for hotspot in found.hotspots]
        return {"hotspots": hotspots, "hotspot_radius": DEFAULT_RADIUS, "opening_view": opening, "tiles": tiles}


def _rounded(place: Hotspot | View) -> dict[str, Any]:
    return asdict(place) | {"yaw": round(place.yaw, 2), "pitch": round(place.pitch, 2), "share": round(place.share, 5)}

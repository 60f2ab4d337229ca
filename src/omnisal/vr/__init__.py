"""What VR engineers do with a map. A map is an H×W array of the whole sphere, on any non-negative scale."""

from omnisal.vr.hotspots import Hotspot, find_hotspots
from omnisal.vr.opening import View, opening_view, thumbnail
from omnisal.vr.shares import tile_shares

__all__ = ["Hotspot", "View", "find_hotspots", "opening_view", "thumbnail", "tile_shares"]

"""The last steps on a merged map."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.sphere import gaussian_blur

# The profile needs to move much further than a net's weights do, at the same learning rate.
PROFILE_GAIN = 10.0


class SphereFinish(nn.Module):
    """Multiplies (B, 1, H, W) by a learnt profile of `latitude_bands` values, and blurs it by `blur` degrees.

    Zero turns either off. The profile depends on latitude alone, so it cannot learn where viewings began.
    """

    def __init__(self, blur: float = 0.0, latitude_bands: int = 0) -> None:
        super().__init__()
        if not 0 <= blur <= 90:
            raise ValueError(f"blur must be 0° to 90°, not {blur}")
        if not 0 <= latitude_bands <= 1024:
            raise ValueError(f"latitude_bands must be 0 to 1024, not {latitude_bands}")
        self.blur, self.latitude_bands = blur, latitude_bands
        self.log_profile = nn.Parameter(torch.zeros(1, 1, latitude_bands, 1)) if latitude_bands else None

    @property
    def settings(self) -> dict[str, Any]:
        return {"blur": self.blur, "latitude_bands": self.latitude_bands}

    def forward(self, maps: Tensor) -> Tensor:
        if self.log_profile is not None:
            profile = F.interpolate(self.log_profile.float(), (maps.shape[-2], 1), mode="bilinear")
            maps = maps * (PROFILE_GAIN * profile).exp()
        return gaussian_blur(maps, self.blur) if self.blur else maps

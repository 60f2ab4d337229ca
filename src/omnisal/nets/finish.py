"""The last steps on a merged map."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.sphere import gaussian_blur, pixel_directions
from omnisal.sphere.area import size_of
from omnisal.sphere.sampling import reader

# These few values need to move much further than a net's weights do, at the same learning rate.
PROFILE_GAIN = 10.0
SHARE_GAIN = 10.0
OFFSET_GAIN = 30.0
STRETCH_GAIN = 100.0
# Content explains a part of the pull to the horizon, so the profile starts flatter than the mean map.
PRIOR_SHARE = 0.7
MOST_BLURS = 8


class SphereFinish(nn.Module):
    """Multiplies (B, 1, H, W) by a learnt profile of `latitude_bands` values, and blurs it by `blur` degrees.

    Zero turns either off. Several blurs are mixed in learnt shares. `offset` learns how many degrees to the right
    of its target gaze is recorded, and `stretch` how many further from the horizon, at a pitch of ±45°. None of
    this depends on longitude, so it cannot learn where viewings began.
    """

    def __init__(
        self, blur: float | Sequence[float] = 0.0, latitude_bands: int = 0, offset: bool = False, stretch: bool = False
    ) -> None:
        super().__init__()
        self.blurs = list(blur) if isinstance(blur, Sequence) else [blur]
        if not (1 <= len(self.blurs) <= MOST_BLURS and all(0 <= each <= 90 for each in self.blurs)):
            raise ValueError(f"blur must be 0° to 90°, or up to {MOST_BLURS} such angles, not {blur}")
        if not 0 <= latitude_bands <= 1024:
            raise ValueError(f"latitude_bands must be 0 to 1024, not {latitude_bands}")
        self.latitude_bands = latitude_bands
        self.log_profile = nn.Parameter(torch.zeros(1, 1, latitude_bands, 1)) if latitude_bands else None
        self.log_shares = nn.Parameter(torch.zeros(len(self.blurs))) if len(self.blurs) > 1 else None
        self.offset = nn.Parameter(torch.zeros(())) if offset else None
        self.stretch = nn.Parameter(torch.zeros(())) if stretch else None

    @property
    def settings(self) -> dict[str, Any]:
        blur = self.blurs if len(self.blurs) > 1 else self.blurs[0]
        switches = {"offset": self.offset is not None, "stretch": self.stretch is not None}
        return {"blur": blur, "latitude_bands": self.latitude_bands, **switches}

    @property
    def learns(self) -> bool:
        return any(True for _ in self.parameters())

    @torch.no_grad()
    def start_profile(self, mean_map: Tensor) -> None:
        """Start from the (H, W) mean of the training maps, unless an earlier stage has learnt a profile."""
        if self.log_profile is not None and not self.log_profile.any():
            bands = F.adaptive_avg_pool2d(mean_map[None, None], (self.latitude_bands, 1))
            logs = (bands / bands.max()).clamp_min(0.01).log()
            self.log_profile.copy_((logs - logs.mean()) * PRIOR_SHARE / PROFILE_GAIN)

    def forward(self, maps: Tensor) -> Tensor:
        if self.log_profile is not None:
            profile = F.interpolate(self.log_profile.float(), (maps.shape[-2], 1), mode="bilinear")
            maps = maps * (PROFILE_GAIN * profile).exp()
        if self.offset is not None or self.stretch is not None:
            maps = self._displaced(maps)
        blurred = [gaussian_blur(maps, blur) if blur else maps for blur in self.blurs]
        if self.log_shares is None:
            return blurred[0]
        return (torch.stack(blurred, -1) * (SHARE_GAIN * self.log_shares).softmax(0)).sum(-1)

    def _displaced(self, maps: Tensor) -> Tensor:
        """The mean of two readings half a pixel apart, so that the gradient has no jump where nothing moves."""
        yaws, pitches = pixel_directions(size_of(maps), maps.device).unbind(-1)
        quarters = yaws.new_tensor([-90, 90])[:, None, None] / maps.shape[-1]
        if self.offset is not None:
            yaws = (yaws - OFFSET_GAIN * self.offset + quarters + 180) % 360 - 180
        if self.stretch is not None:
            outwards = STRETCH_GAIN * self.stretch * torch.deg2rad(2 * pitches).sin()
            pitches = (pitches - outwards + quarters).clamp(-90, 90)
        sources = torch.stack(torch.broadcast_tensors(yaws, pitches), -1)
        return reader(maps.flatten(0, 1), sources[..., 0].numel())(sources).mean(0).view(maps.shape)

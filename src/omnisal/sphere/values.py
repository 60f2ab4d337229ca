"""The values that a saliency map may hold."""

import math

from torch import Tensor

# As shares of the peak. Bicubic and Lanczos resizing dip about an eighth below a hard edge.
ROUNDING, UNDERSHOOT = 1e-4, 0.15
# The z-scores of a peaked map are shallow too, but there is as much of them below 0 as above.
UNDERSHOOT_MASS = 0.05


def non_negative(saliency: Tensor, name: str, undershoot: bool = False) -> Tensor:
    """The map itself, or a copy with 0 where rounding went below that; with `undershoot`, also where resizing did."""
    low, high = float(saliency.amin()), float(saliency.amax())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"{name} must be finite, but runs from {low:g} to {high:g}")
    if low >= 0:
        return saliency
    clipped = saliency.clamp_min(0)
    if -low <= ROUNDING * high or (
        undershoot and -low <= UNDERSHOOT * high and saliency.sum() >= (1 - UNDERSHOOT_MASS) * clipped.sum()
    ):
        return clipped
    raise ValueError(
        f"{name} must be non-negative, but runs from {low:g} to {high:g}; take exp of log densities, the model's own "
        "sigmoid or softmax of logits, subtract the minimum from z-scores, or clip a resized map at 0"
    )

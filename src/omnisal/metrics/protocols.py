"""The protocols by name."""

from torch import Tensor

from omnisal.measures import STANDARD
from omnisal.metrics.comparison import Comparison, Sphere
from omnisal.metrics.inputs import Fixations, MapLike, as_map
from omnisal.metrics.published import Odisal, Salient2017, Salient2018, Toolbox
from omnisal.sphere import count_points, to_unit_square
from omnisal.sphere.directions import Size

PROTOCOLS: dict[str, type[Comparison]] = {
    "sphere": Sphere,
    "salient360-2017": Salient2017,
    "salient360-2018": Salient2018,
    "toolbox": Toolbox,
    "odisal": Odisal,
}


def protocol_named(protocol: str) -> type[Comparison]:
    if protocol not in PROTOCOLS:
        raise ValueError(f"protocol must be one of {', '.join(PROTOCOLS)}, not {protocol!r}")
    return PROTOCOLS[protocol]


def score(
    pred: MapLike, gt: MapLike, fixation_map: MapLike | None = None, protocol: str = "sphere"
) -> dict[str, float]:
    """KLD, CC, SIM, NSS and AUC-Judd of one H×W prediction; NaN for a score that cannot be computed.

    `gt` is the true saliency map and `fixation_map` holds the count of fixations in each of its pixels.
    Neither map needs to be normalised, and the prediction may have another size. Values that rounding took
    below 0 count as 0.
    """
    fixations = None if fixation_map is None else Fixations.from_map(fixation_map)
    comparison = protocol_named(protocol)(as_map(pred, "pred"), as_map(gt, "gt"), fixations)
    return {name: comparison.measure(name) for name in STANDARD}


def fixation_counts(directions: Tensor, size: Size, protocol: str = "sphere") -> Tensor:
    """(..., N, 2) directions, padded with NaN, to (..., H, W) counts, by the protocol's own rule for finding pixels."""
    return count_points(protocol_named(protocol).place(to_unit_square(directions.double()), size), size)

"""What maps are scored against: a picture's truth, the latitude prior and the other observers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.data.pictures import GazeSet, ViewedPicture
from omnisal.io.maps import CHALLENGE_SIZE
from omnisal.measures import STANDARD
from omnisal.metrics import auc_borji, fixation_counts, shuffled_auc
from omnisal.metrics.comparison import Sphere
from omnisal.metrics.inputs import Fixations, at_size
from omnisal.metrics.protocols import protocol_named
from omnisal.sphere import area_weights, gaussian_blur
from omnisal.sphere.area import size_of
from omnisal.sphere.directions import Size

Scores = dict[str, float]

EXTRA = ("information_gain", "auc_borji", "shuffled_auc")
# As in `omnisal evaluate`.
SPHERE_SIZE = (128, 256)
# Pixels per σ: enough to interpolate a sum of Gaussians from, and enough to compare observers at.
DRAWN_DETAIL, CEILING_DETAIL = 4.0, 1.4
HALVINGS = 10


@dataclass
class Truth:
    picture: ViewedPicture
    saliency: Tensor
    observers: list[Tensor]
    own_size: Size | None
    """That of the data set's own map, where it was used."""

    @cached_property
    def directions(self) -> Tensor:
        return _joined(self.observers)


@dataclass
class Scorer:
    """Scores maps against one data set, a picture at a time. `sigma` replaces the data set's own maps and σ."""

    gaze_set: GazeSet
    protocol: str = "sphere"
    sigma: float | None = None
    size: Size | None = None
    seed: int = 0
    extra: bool = False

    @property
    def measures(self) -> tuple[str, ...]:
        return STANDARD + EXTRA * self.extra

    @property
    def degrees(self) -> float:
        return self.sigma or self.gaze_set.sigma

    def truth(self, picture: ViewedPicture) -> Truth:
        observers = [points for points in picture.read_observers() if len(points)]
        if picture.read_map and not self.sigma:
            # On the file's own scale, on which the ε of salient360-2018 depends.
            own = picture.read_map()
            keep = self.protocol == "salient360-2017" or len(own) <= CHALLENGE_SIZE[0]
            size = self.size or (size_of(own) if keep else CHALLENGE_SIZE)
            return Truth(picture, at_size(own, size), observers, size_of(own))
        size = self.size or (SPHERE_SIZE if self.protocol == "sphere" else CHALLENGE_SIZE)
        drawn = replace(picture, read_map=None, read_observers=lambda: observers)
        saliency, _ = drawn.truth(min(size, self._resolving(DRAWN_DETAIL)), self.degrees)
        return Truth(picture, at_size(saliency, size), observers, None)

    def _resolving(self, pixels_per_sigma: float) -> Size:
        height = max(SPHERE_SIZE[0], 2 ** math.ceil(math.log2(pixels_per_sigma * 180 / self.degrees)))
        return height, 2 * height

    def score(self, saliency: Tensor, truth: Truth) -> Scores:
        size = size_of(truth.saliency)
        fixations = Fixations.from_map(fixation_counts(truth.directions, size, self.protocol))
        comparison = protocol_named(self.protocol)(saliency, truth.saliency, fixations)
        scores = {name: comparison.measure(name) for name in STANDARD}
        if self.extra:
            pred, counts = comparison.pred, fixation_counts(truth.directions, size)
            others = [points for name, points in self._all_directions.items() if name != truth.picture.name]
            scores["information_gain"] = Sphere(pred, None, Fixations.from_map(counts)).measure("information_gain")
            scores["auc_borji"] = auc_borji(pred, counts, self.seed)
            scores["shuffled_auc"] = shuffled_auc(pred, counts, fixation_counts(_joined(others), size), self.seed)
        return scores

    @cached_property
    def _all_directions(self) -> dict[str, Tensor]:
        return {picture.name: _joined(picture.read_observers()) for picture in self.gaze_set.pictures}

    def prior(self, truth: Truth) -> Scores:
        """The scores of the training pictures' mean map over longitude. The picture itself is never among them."""
        rows = [profile for name, profile in self._profiles.items() if name != truth.picture.name]
        if not rows:
            return {}
        size = size_of(truth.saliency)
        profile = F.interpolate(torch.stack(rows).mean(0)[None, None], size[0], mode="linear")
        return self.score(profile.reshape(-1, 1).expand(size).contiguous(), truth)

    @cached_property
    def prior_pictures(self) -> list[ViewedPicture]:
        """The training split, or every picture where that could not leave one out."""
        training = set((self.gaze_set.splits or {}).get("train", ()))
        return [picture for picture in self.gaze_set.pictures if picture.name in training or len(training) < 2]

    @cached_property
    def _profiles(self) -> dict[str, Tensor]:
        profiles = {}
        for picture in self.prior_pictures:
            density, _ = (replace(picture, read_map=None) if self.sigma else picture).truth(SPHERE_SIZE, self.degrees)
            if density.any():
                profiles[picture.name] = density.mean(-1)
        return profiles

    def ceiling(self, truth: Truth) -> Scores:
        """NSS, AUC and CC of observers predicting each other, on maps just fine enough for σ."""
        if len(truth.observers) < 2:
            return {}
        size = min(self._resolving(CEILING_DETAIL), CHALLENGE_SIZE)
        protocol = protocol_named(self.protocol)
        everyone = fixation_counts(truth.directions, size)

        def blurred(counts: Tensor) -> Tensor:
            return gaussian_blur(counts / area_weights(size), self.degrees)

        names = ("nss", "auc_judd")
        each = []
        for points in truth.observers:
            own = fixation_counts(points, size)
            comparison = protocol(blurred(everyone - own), None, Fixations.from_map(own))
            each.append([comparison.measure(name) for name in names])
        scores = dict(zip(names, torch.tensor(each, dtype=torch.float64).nanmean(0).tolist(), strict=True))

        random, halves = np.random.default_rng(self.seed), []
        for _ in range(HALVINGS):
            chosen = random.permutation(len(truth.observers))[::2]
            half = fixation_counts(_joined([truth.observers[number] for number in chosen]), size)
            halves.append(protocol(blurred(half), blurred(everyone - half)).measure("cc"))
        # Spearman-Brown gives the whole group's reliability, whose root is its correlation with endless observers.
        agreement = float(np.mean(halves))
        return scores | {"cc": math.sqrt(2 * agreement / (1 + agreement)) if agreement > 0 else math.nan}


def _joined(observers: list[Tensor]) -> Tensor:
    return torch.cat([torch.empty(0, 2), *observers])

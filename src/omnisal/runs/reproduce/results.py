"""What the runs behind a table's rows scored, and how the rows compare."""

import time
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from omnisal.io.sheets import read_csv
from omnisal.measures import sign_of
from omnisal.metrics.statistics import Estimate, estimate_over_runs
from omnisal.pipeline.predictor import Predictor
from omnisal.runs.folder import read_provenance
from omnisal.runs.reproduce.definitions import Claim, Group, Row, Table

PRIOR = "latitude prior"
HELD, REVERSED, NOISE = "held", "reversed", "within noise"


@dataclass
class RowResult:
    group: Group
    row: Row
    folders: list[Path] = field(default_factory=list)
    """One run for each seed."""
    reason: str = ""
    """Why there are no scores."""
    source: str = "test_images.csv"

    def __post_init__(self) -> None:
        self.provenance: dict[str, Any] = {}
        self.images: list[str] = []
        self._rows: list[list[dict[str, str]]] = []
        if self.folders and not self.reason:
            if not all((folder / self.source).exists() for folder in self.folders):
                self.reason = "the data has no unseen test pictures"
                return
            self.provenance = read_provenance(self.folders[0])
            self._rows = [read_csv(folder / self.source) for folder in self.folders]
            self.images = [line["image"] for line in self._rows[0]]

    def scores(self, metric: str) -> NDArray[np.float64]:
        """(seeds, pictures); NaN where a score is missing."""
        return np.array([[float(line.get(metric) or "nan") for line in run] for run in self._rows]).reshape(
            len(self._rows), len(self.images)
        )

    def estimate(self, metric: str) -> Estimate:
        if metric == "seconds" and self.images and self.row.label != PRIOR:
            return Estimate(_seconds_per_map(self.folders[0]), None, 1)
        return estimate_over_runs(self.scores(metric))

    def published(self, table: Table, metric: str) -> float | None:
        return self.row.published[table.metrics.index(metric)] if self.row.published else None

    @property
    def note(self) -> str:
        chosen = [read_provenance(folder).get("weights") for folder in self.folders if self.images]
        weights = [", ".join(f"{share:.2g}" for share in each) for each in chosen if each and self.row.label != PRIOR]
        parts = ["weights " + " / ".join(dict.fromkeys(weights))] if weights else []
        return "; ".join(filter(None, [*parts, self.row.note, "quoted from the paper" * self.row.quoted, self.reason]))


@torch.inference_mode()
def _seconds_per_map(folder: Path) -> float:
    """From a decoded panorama to its map, with warm caches. Measured when the table is written, on this machine."""
    predictor = Predictor.load(folder)
    times: list[float] = []
    panorama = torch.rand(1, 3, *predictor.pipeline.panorama_size, device=predictor.device)
    while len(times) < 2 or (len(times) < 4 and sum(times) < 10):
        start = time.perf_counter()
        predictor.pipeline(panorama).cpu()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def prior_row(results: list[RowResult]) -> list[RowResult]:
    """The latitude prior on a group's pictures, if any of its runs scored one."""
    scored = [each for each in results if each.images and (each.folders[0] / "test_prior.csv").exists()]
    return [RowResult(each.group, Row(label=PRIOR), each.folders[:1], source="test_prior.csv") for each in scored[:1]]


@dataclass
class Comparison:
    """How much better one row is than another, on the same pictures. The paper expects a positive gain."""

    claim: str
    group: str
    metric: str
    better: str
    than: str
    gain: Estimate

    @property
    def verdict(self) -> str:
        low, high = self.gain.interval or (0, 0)
        return HELD if low > 0 else REVERSED if high < 0 else NOISE


def _compare(claim: str, metric: str, better: RowResult, than: RowResult) -> list[Comparison]:
    if metric == "seconds" or not better.images or better.images != than.images:
        return []
    gain = estimate_over_runs((better.scores(metric) - than.scores(metric)) * sign_of(metric))
    labels = better.group.name, metric, better.row.label, than.row.label
    # One picture gives no interval, and so no verdict.
    return [] if gain.interval is None else [Comparison(claim, *labels, gain)]


def published_order(table: Table, results: list[RowResult]) -> list[Comparison]:
    """Each pair of rows in a group that the paper's numbers put in order."""
    found = []
    for metric in table.metrics:
        ranked = sorted(
            (
                (value * sign_of(metric), each)
                for each in results
                if (value := each.published(table, metric)) is not None
            ),
            key=lambda pair: -pair[0],
        )
        for (high, better), (low, than) in combinations(ranked, 2):
            if better.group is than.group and high > low:
                found += _compare("published order", metric, better, than)
    return found


def check_claim(table: Table, claim: Claim, results: list[RowResult]) -> list[Comparison]:
    return [
        comparison
        for better in results
        for than in results
        if better.group is than.group and better.row.label == claim.better and than.row.label in claim.than
        for metric in claim.metrics or table.metrics
        for comparison in _compare(claim.text, metric, better, than)
    ]

"""Which pictures a model and the stages before it have seen."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from omnisal.data.base import GazeDataModule


@dataclass
class Lineage:
    """Pictures are known by their fingerprints. `chosen_on` picked an epoch or a fusion's weights."""

    trained_on: set[str] = field(default_factory=set)
    chosen_on: set[str] = field(default_factory=set)
    synthetic: bool = False

    @classmethod
    def of(cls, provenances: Iterable[dict[str, Any]]) -> Self:
        lineage = cls()
        for provenance in provenances:
            lineage.trained_on |= set(provenance.get("trained_on", []))
            lineage.chosen_on |= set(provenance.get("chosen_on", []))
            lineage.synthetic |= bool(provenance.get("synthetic"))
        return lineage

    def hold_out(self, data: GazeDataModule[Any], *splits: str) -> dict[str, int]:
        """Take out of these splits what would not be unseen there, and count it as the summary does."""
        seen = {"train": set(), "val": self.trained_on, "test": self.trained_on | self.chosen_on}
        return {f"{split}/left_out": data.leave_out(split, seen[split]) for split in splits}

    def extended(self, data: GazeDataModule[Any], trained: bool, chosen: bool) -> dict[str, Any]:
        """A checkpoint's provenance, after a stage that trained or chose on this data."""
        return {
            "synthetic": self.synthetic or data.gaze_set.synthetic,
            "trained_on": sorted(self.trained_on.union(data.fingerprints("train") if trained else [])),
            "chosen_on": sorted(self.chosen_on.union(data.fingerprints("val") if chosen else [])),
        }

"""Lines of results, and the Markdown table that holds them."""

import os
import platform
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from experiments.bench.timing import Options, Timing

LIBRARIES = ("torch", "numpy", "pillow", "py360convert", "opencv-python-headless", "pyequilib", "pytorch360convert")
# Ten times, and a tenth more for noise.
LINEAR = 11
HEADER = "| Row | Work | omnisal | Beside | Result | Target | Outputs |\n|---|---|---|---|---|---|---|"


@dataclass
class Check:
    text: str
    passed: bool


@dataclass
class Line:
    work: str
    ours: str = ""
    beside: str = ""
    result: str = ""
    target: Check | None = None
    outputs: Check | None = None

    def markdown(self, row: str) -> str:
        target = f"{self.target.text}: {'met' if self.target.passed else '**missed**'}" if self.target else ""
        outputs = ("" if self.outputs.passed else "**wrong**: ") + self.outputs.text if self.outputs else ""
        return f"| `{row}` | {self.work} | {self.ours} | {self.beside} | {self.result} | {target} | {outputs} |"


Row = Callable[[Options], Iterable[Line]]


def not_measured(work: str, reason: str) -> Line:
    return Line(work, result=f"not measured: {reason}")


def race(
    work: str, ours: Timing, peers: dict[str, Timing], target: float | None, outputs: Check | None, first: bool = False
) -> Line:
    """omnisal against the fastest of the peers, warm or on the first call."""

    name, peer = min(peers.items(), key=lambda item: item[1].seconds(first))
    ratio = peer.seconds(first) / ours.seconds(first)
    return Line(
        f"{work}, {'first call' if first else 'warm'}",
        cost(ours.seconds(first), ours.peak),
        f"{name}: {cost(peer.seconds(first), peer.peak)}",
        f"{ratio:.1f}×",
        Check(f"≥ {target:g}×", ratio >= target) if target else None,
        outputs,
    )


def growth(work: str, large: Timing, smaller_job: str, small: Timing) -> Line:
    """The first call of a job beside that of one a tenth of its size."""
    time, memory = large.first / small.first, large.peak / small.peak
    return Line(
        work,
        cost(large.first, large.peak),
        f"{smaller_job}: {cost(small.first, small.peak)}",
        f"{time:.1f}× the time, {memory:.1f}× the memory",
        Check(f"≤ {LINEAR}×", max(time, memory) <= LINEAR),
    )


def cost(seconds: float, peak: int | None = None) -> str:
    time = f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
    return time if peak is None else f"{time}, {peak / 1e6:.0f} MB"


def within(tolerance: float, ours: ArrayLike, others: Iterable[ArrayLike], scale: float = 1) -> Check:
    """The worst of the others' mean absolute differences from ours, as a share of `scale`."""
    worst = np.max([np.abs(np.subtract(ours, other, dtype=float)).mean() for other in others]) / scale
    return Check(f"within {worst:.1g}", bool(worst <= tolerance))


def same_map(ours: ArrayLike, other: ArrayLike, least: float = 0.999) -> Check:
    correlation = np.corrcoef(np.ravel(ours), np.ravel(other))[0, 1]
    return Check(f"CC {correlation:.5f}", bool(correlation >= least))


def hardware(options: Options) -> str:
    processor = next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), platform.machine())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    gpu = torch.cuda.get_device_name(options.device) if options.on_gpu else "no GPU"
    versions = ", ".join(f"{found.name} {found.version}" for name in LIBRARIES for found in distributions(name=name))
    return (
        f"{processor}, {torch.get_num_threads()} of {os.cpu_count()} cores, {memory:.0f} GB, {gpu}. "
        f"{'Process CPU' if options.cpu_time else 'Wall'} time. Python {platform.python_version()}, {versions}."
    )

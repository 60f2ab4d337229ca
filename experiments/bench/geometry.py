"""Cutting and merging views."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from experiments.bench import peers
from experiments.bench.inputs import FOV, poses, waves
from experiments.bench.table import Line, Row, cost, growth, not_measured, race, within
from experiments.bench.timing import Options, Timing, Work, measure
from omnisal.sphere import Viewports

# As shares of the values' range. A wrong axis or sign costs about 0.2. Half a pixel of the smallest crops costs 0.02.
CUT_TOLERANCE, MERGE_TOLERANCE = 0.005, 0.03


@dataclass(frozen=True)
class Job:
    width: int
    views: int
    channels: int
    side: int = 256

    @property
    def name(self) -> str:
        return f"{f'{self.width // 1024}k' if self.width >= 1024 else self.width}-{self.views}v-{self.channels}c"

    def __str__(self) -> str:
        return f"{self.views} views of {self.channels}×{self.side}×{self.side}"


def _planes(options: Options, job: Job, dtype: str = "float32") -> torch.Tensor:
    return torch.from_numpy(waves(job.width, job.channels).astype(dtype, copy=False)).to(options.device)


def _thinned(pictures: Any) -> np.ndarray:
    return np.stack([torch.as_tensor(picture[..., 3::8, 3::8]).cpu().numpy() for picture in pictures])


def _cut(options: Options, job: Job, dtype: str, antialias: bool) -> Work:
    views = cache(partial(Viewports, poses(job.views), FOV, job.side, antialias))
    panoramas = _planes(options, job, dtype)[None]
    return Work(lambda: views().extract(panoramas)[0], _thinned)


def _cut_by_py360convert(options: Options, job: Job, keep_all: bool) -> Work:
    return Work(peers.py360convert_cut(waves(job.width, job.channels), poses(job.views), job.side, keep_all), _thinned)


def _cut_by_equilib(options: Options, job: Job, batch: int) -> Work:
    return Work(peers.equilib_cut(_planes(options, job), poses(job.views), job.side, batch), _thinned)


def _cut_by_pytorch360convert(options: Options, job: Job) -> Work:
    return Work(peers.pytorch360convert_cut(_planes(options, job), poses(job.views), job.side), _thinned)


def cutting(job: Job, options: Options) -> Iterator[Line]:
    work = f"Cut {job} from a width of {job.width}"
    if not peers.installed():
        yield not_measured(work, peers.MISSING)
        return
    plain, filtered = (
        [measure(_cut, options, job, dtype, antialias) for dtype in ("uint8", "float32")] for antialias in (False, True)
    )
    others = {
        "py360convert": measure(_cut_by_py360convert, options, job, False),
        "equilib": measure(_cut_by_equilib, options, job, 1),
        "equilib, in batches": measure(_cut_by_equilib, options, job, 26),
        "pytorch360convert": measure(_cut_by_pytorch360convert, options, job),
    }
    target = 10 if options.on_gpu else 4
    races = [(others, target, False), (others, 2, True)]
    if job.views > peers.KEPT_GRIDS:
        patched = measure(_cut_by_py360convert, options, job, True)
        races.append(({"py360convert, patched to keep every grid": patched}, target, False))
    for rivals, least, first in races:
        fastest = partial(min, key=partial(Timing.seconds, first=first))
        modes = {"plain": fastest(plain), "antialiased": fastest(filtered)}
        outputs = within(
            CUT_TOLERANCE, plain[0].output, [each.output for each in (*plain, *filtered, *rivals.values())], 255
        )
        line = race(work, fastest(modes.values()), rivals, least, outputs, first)
        line.ours = "; ".join(f"{mode}: {cost(each.seconds(first), each.peak)}" for mode, each in modes.items())
        yield line


def _crops(options: Options, job: Job) -> torch.Tensor:
    panoramas = torch.from_numpy(waves(256, job.channels)).float()[None]
    return Viewports(poses(job.views), FOV, job.side).extract(panoramas).to(options.device)


def _merge(options: Options, job: Job) -> Work:
    views, crops = cache(partial(Viewports, poses(job.views), FOV, job.side)), _crops(options, job)
    return Work(lambda: views().merge(crops, (job.width // 2, job.width))[0], _thinned)


def _merge_by_equilib(options: Options, job: Job) -> Work:
    summed, crops = peers.equilib_sum(poses(job.views), job.width), _crops(options, job)[0]
    return Work(
        partial(summed, crops), lambda total: _thinned(total / summed(torch.ones_like(crops[:, :1])).clamp_min(1))
    )


def merging(job: Job, options: Options) -> Iterator[Line]:
    work = f"Merge {job} to a width of {job.width}"
    if not peers.installed():
        yield not_measured(work, peers.MISSING)
        return
    ours, theirs = measure(_merge, options, job), measure(_merge_by_equilib, options, job)
    outputs = within(MERGE_TOLERANCE, ours.output, [theirs.output], 255)
    yield race(work, ours, {"equilib": theirs}, 20, outputs)
    yield race(work, ours, {"equilib": theirs}, None, outputs, first=True)


def _round_trip(options: Options, count: int) -> Work:
    views, panoramas = Viewports(poses(486)[:count], FOV, 256), _planes(options, Job(2048, count, 3))[None]
    return Work(lambda: views.merge(views.stream(panoramas, views.chunks(8)), (512, 1024)), lambda _: None)


def more_views(options: Options) -> Iterator[Line]:
    few, many = (measure(_round_trip, options, count) for count in (48, 480))
    yield growth("Stream and merge 480 views, first call", many, "48 views", few)


CUTS = [
    Job(1024, 6, 3),
    Job(1024, 26, 1),
    Job(1024, 26, 3),
    Job(1024, 6, 64),
    Job(2048, 26, 3),
    Job(2048, 486, 3),
    Job(8192, 26, 3),
    Job(16384, 6, 3),
]
MERGES = [Job(256, 26, 64, 32), Job(512, 486, 1, 64), Job(1024, 26, 1), Job(1024, 26, 3), Job(4096, 6, 3)]
ROWS: dict[str, Row] = {
    **{f"cut/{job.name}": partial(cutting, job) for job in CUTS},
    **{f"merge/{job.name}": partial(merging, job) for job in MERGES},
    "growth/views": more_views,
}

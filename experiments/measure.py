"""Time and peak memory at paper scale, each in a process of its own: python experiments/measure.py [NAME...]

Weights are random and pictures synthetic, which changes neither figure.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import torch

from omnisal.runs.assemble import assemble
from omnisal.runs.config import compose_config, resolve
from omnisal.runs.fuse import score_weightings, weight_grid

PAPER = ("scale=paper", "net.pretrained=false", "data.synthetic_scenes=3", "data.map_height=128")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Work = Callable[[], object]


def step(*overrides: str) -> Work:
    """One update of the net on a batch of the published size."""
    task, data = assemble(resolve(compose_config("train", [*PAPER, *overrides])))
    optimizer = task.to(DEVICE).optim.build(task.pipeline.named_parameters(), 1)
    batch = data.batch_kind.collate([data.picture(0)] * data.batch_size)
    batch = data.for_training(task.transfer_batch_to_device(batch, torch.device(DEVICE), 0))

    def work() -> None:
        sum(task.loss(output.maps, output.truth_at) for output in task.supervised(batch)).backward()
        optimizer["optimizer"].step()

    return work


def predict(*overrides: str) -> Work:
    pipeline = assemble(resolve(compose_config("train", [*PAPER, *overrides])))[0].pipeline.to(DEVICE).eval()
    return torch.inference_mode()(lambda: pipeline(torch.rand(1, 3, *pipeline.panorama_size, device=DEVICE)).cpu())


def fusion_grid(height: int) -> Work:
    """The 66 weightings of three branches on 25 pictures, from their finished maps."""
    overrides = ["net.pretrained=false", "data.synthetic_scenes=25", f"data.map_height={height}"]
    data = assemble(resolve(compose_config("train", overrides)))[1]
    maps = {number: torch.rand(3, *data.gaze(number)[0].shape) for number in range(25)}
    return partial(score_weightings, maps, weight_grid(3, 10), data, "sphere")


CASES: dict[str, Callable[[], Work]] = {
    "salgan-step": partial(step, "experiment=chao2021/branch"),
    "combinator-step": partial(step, "experiment=chao2021/combinator"),
    "densesal-step": partial(step, "experiment=yamanaka2023/multi"),
    "dpnsal-step": partial(step, "experiment=yamanaka2023/multi", "net=dpnsal"),
    "deepgaze-step": partial(step, "experiment=yamanaka2023/multi", "net=deepgaze"),
    "salgan-54-views": partial(predict, "experiment=chao2021/branch", "test_views.step=30"),
    "salgan-486-views": partial(predict, "experiment=chao2021/branch"),
    "densesal-78-views": partial(predict, "experiment=yamanaka2023/multi"),
    "dpnsal-78-views": partial(predict, "experiment=yamanaka2023/multi", "net=dpnsal"),
    "deepgaze-18-views": partial(predict, "experiment=yamanaka2023/multi", "net=deepgaze", "views.step=90"),
    "fusion-grid": partial(fusion_grid, 128),
    "fusion-grid-1024": partial(fusion_grid, 1024),
}


def measure(name: str) -> None:
    work = CASES[name]()
    start = time.perf_counter()
    work()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = torch.cuda.max_memory_allocated() if DEVICE == "cuda" else resident
    print(f"{name:20}{DEVICE:6}{seconds:8.1f} s{peak / 1e9:7.2f} GB", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        measure(sys.argv[1])
    else:
        for case in sys.argv[1:] or CASES:
            subprocess.run([sys.executable, __file__, case], check=True)

"""Time and peak memory of one piece of work, in a process of its own."""

import multiprocessing
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import torch

WARM_CALLS = 7
WARM_SECONDS = 0.5


@dataclass(frozen=True)
class Options:
    device: str
    cpu_time: bool
    pictures: int
    pretrained: bool

    @property
    def on_gpu(self) -> bool:
        return torch.device(self.device).type == "cuda"

    @property
    def on_cpu(self) -> "Options":
        return replace(self, device="cpu")

    def now(self) -> float:
        if not self.cpu_time:
            return time.perf_counter()
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime


@dataclass
class Work:
    run: Callable[[], Any]
    digest: Callable[[Any], Any] = lambda output: output
    """Turns the first call's output into plain values to compare, outside the timing."""
    least_warm_calls: int = 1


@dataclass
class Timing:
    first: float
    warm: float
    peak: int
    """Bytes."""
    output: Any = None

    def seconds(self, first: bool) -> float:
        return self.first if first else self.warm


def import_once(modules: list[str]) -> None:
    """Processes are forked from one that has imported these and run nothing, which spares seconds for each."""
    multiprocessing.set_forkserver_preload(modules)


@cache
def measure(setup: Callable[..., Work], options: Options, *arguments: Any) -> Timing:
    """The first call and the best later one of `setup(options, *arguments)`, and the memory that they add."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
        return fresh.submit(_measure, setup, options, arguments).result()


def _measure(setup: Callable[..., Work], options: Options, arguments: tuple[Any, ...]) -> Timing:
    if options.on_gpu:
        torch.cuda.set_device(torch.zeros(1, device=options.device).device)
    torch.manual_seed(0)
    work = setup(options, *arguments)

    def timed() -> tuple[float, Any]:
        if options.on_gpu:
            torch.cuda.synchronize()
        start = options.now()
        output = work.run()
        if options.on_gpu:
            torch.cuda.synchronize()
        return options.now() - start, output

    if options.on_gpu:
        torch.cuda.reset_peak_memory_stats()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak of resident memory.
    peak = torch.cuda.max_memory_allocated if options.on_gpu else _resident_peak
    before = peak()
    first, output = timed()
    added = peak() - before
    output = work.digest(output)
    warm = [timed()[0] for _ in range(work.least_warm_calls)]
    while len(warm) < WARM_CALLS and sum(warm) < WARM_SECONDS:
        warm.append(timed()[0])
    return Timing(first, min(warm), added, output)


def measure_python(options: Options, *arguments: object, runs: int = 1) -> Timing:
    """The first and the best of some runs of `python ARGUMENTS`, and the whole process's peak memory."""
    seconds, peak = [], 0
    for _ in range(runs):
        start = options.now()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, ThreadPoolExecutor(1) as thread:
            # Polled, because the peak that the system reports at the end includes the parent's.
            ended = thread.submit(process.wait)
            while wait([ended], 0.05).not_done:
                with suppress(OSError, IndexError):
                    peak = max(peak, _resident_peak(process.pid))
        seconds.append(options.now() - start)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(seconds[0], min(seconds), peak)


def _resident_peak(process: int | str = "self") -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])

"""What loading and projecting add to a training epoch."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

import torch
from torch.autograd import DeviceType

from experiments.bench.table import Check, Line, Row, cost, not_measured, within
from experiments.bench.timing import Options, Work, measure
from omnisal.cli.allocator import keep_freed_memory
from omnisal.losses.terms import Truth
from omnisal.runs.assemble import assemble
from omnisal.runs.config import compose_config, resolve

EXPERIMENTS = ("fast", "chao2021/branch", "yamanaka2023/multi")


def _epoch(options: Options, experiment: str, ready_made: bool) -> Work:
    """Real configs with random weights and generated scenes: at `paper` scale on a GPU, otherwise at `cpu` scale."""
    keep_freed_memory()  # As `omnisal train` does.
    scale, scenes = ("paper", 20) if options.on_gpu else ("cpu", 5)
    overrides = [
        f"experiment={experiment}",
        f"scale={scale}",
        "net.pretrained=false",
        f"data.synthetic_scenes={scenes}",
    ]
    task, data = assemble(resolve(compose_config("train", overrides)))
    device = torch.device(options.device)
    optimizer = task.to(device).optim.build(task.pipeline.named_parameters(), 1)["optimizer"]
    data.load("train")
    truths: dict[tuple[int, int, Any], Truth] = {}

    def batches() -> Iterator[Any]:
        for step, batch in enumerate(data.train_dataloader()):
            torch.manual_seed(step)
            yield data.for_training(task.transfer_batch_to_device(batch, device, 0))

    def kept_truth(step: int, number: int, output: Any, size: Any) -> Truth:
        if (step, number, size) not in truths:
            truth = truths[step, number, size] = output.truth_at(size)
            truth.pitches = truth.pitches and cache(truth.pitches)
        return truths[step, number, size]

    def epoch(source: Iterable[Any]) -> list[float]:
        losses = []
        for step, batch in enumerate(source):
            # Dropout must draw the same with and without the augmentation's draws before it.
            torch.manual_seed(step)
            loss: Any = sum(
                task.loss(output.maps, partial(kept_truth, step, number, output) if ready_made else output.truth_at)
                for number, output in enumerate(task.supervised(batch))
            )
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
        return torch.stack(losses).tolist()

    return Work(partial(epoch, list(batches())) if ready_made else lambda: epoch(batches()), least_warm_calls=4)


def overhead(experiment: str, options: Options) -> Iterator[Line]:
    whole, ready = (measure(_epoch, options, experiment, ready_made) for ready_made in (False, True))
    added = whole.warm / ready.warm - 1
    yield Line(
        f"An epoch of {len(whole.output)} steps, warm",
        cost(whole.warm, whole.peak),
        f"ready-made tensors: {cost(ready.warm, ready.peak)}",
        f"{added:+.1%}",
        Check("≤ +10%", added <= 0.1),
        # A GPU's gradients are not deterministic, so only the first loss must repeat.
        within(1e-4, whole.output[0], [ready.output[0]]),
    )


def _kernel_seconds(options: Options, experiment: str) -> Work:
    epoch = _epoch(options, experiment, False).run

    def profiled(_: object) -> float:
        with torch.profiler.profile() as profile:
            epoch()
        kernels = (event for event in profile.events() if event.device_type == DeviceType.CUDA)
        return sum(event.self_device_time_total for event in kernels if not event.is_user_annotation) / 1e6

    return Work(epoch, profiled)


def gpu_busy(experiment: str, options: Options) -> Iterator[Line]:
    work = "Share of a warm epoch in which the GPU is busy"
    if not options.on_gpu:
        yield not_measured(work, "no GPU")
        return
    # The profiler slows the host, so the epoch's length comes from a run without it.
    timing = measure(_kernel_seconds, options, experiment)
    share = timing.output / timing.warm
    yield Line(work, cost(timing.warm, timing.peak), "", f"{share:.0%}", Check("≥ 90%", share >= 0.9))


ROWS: dict[str, Row] = {
    **{f"train/{experiment}": partial(overhead, experiment) for experiment in EXPERIMENTS},
    **{f"gpu/busy/{experiment}": partial(gpu_busy, experiment) for experiment in EXPERIMENTS},
}

"""The papers' nets and the shipped models, through `Predictor`."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

import omnisal
from experiments.bench.inputs import waves, write_photo
from experiments.bench.table import Check, Line, Row, cost, not_measured, race, same_map
from experiments.bench.timing import Options, Timing, Work, measure
from omnisal.nets.precision import Precision, has_native_bfloat16, running_in
from omnisal.nets.salgan import SalGAN
from omnisal.nets.two_scale import TwoScaleNet
from omnisal.pipeline.branch import Branch
from omnisal.pipeline.fusion import Fusion
from omnisal.pipeline.predictor import Predictor
from omnisal.sphere import Viewports, cube, direction_grid, to_density
from omnisal.sphere.view_sets import view_sets

NETS = {"salgan": "SalGAN on VGG-16 at 192×256", "densesal": "two-scale DenseNet-161 at 500×500"}
YAMANAKA_PASSES = 78
GPU_BATCH = 64
PRECISIONS: tuple[Precision, ...] = ("float32", "bfloat16")


def _picture(height: int) -> torch.Tensor:
    """(3, H, W) uint8, with edges for a net to respond to."""
    return torch.from_numpy(waves(2 * height) % 64 * 4)


def _views(options: Options, name: str) -> Viewports:
    """The fewest that cover the sphere on a CPU, and the papers' training views on a GPU."""
    step = 45 if options.on_gpu else 90
    return cube(step, 90, (192, 256)) if name == "salgan" else direction_grid(step, 100, 500)


@torch.no_grad()
def _branch(options: Options, name: str) -> Branch:
    pretrained = options.pretrained
    net = (
        SalGAN(pretrained=pretrained) if name == "salgan" else TwoScaleNet("densenet161.tv_in1k", pretrained=pretrained)
    )
    # An untrained head gives a nearly flat map, whose correlation would measure only rounding.
    last = [layer for layer in net.modules() if isinstance(layer, nn.Conv2d)][-1]
    features = net.eval().features(_picture(128)[None] / 255)
    last.weight /= last(features).std()
    last.get_parameter("bias").add_(1 - last(features).mean())
    return Branch(net, _views(options, name), panorama_height=1024, map_height=512)


def _by_predictor(options: Options, name: str, precision: Precision) -> Work:
    predictor = Predictor(_branch(options, name), options.device, precision=precision)
    return Work(partial(predictor.predict, _picture(1024).permute(1, 2, 0).numpy()))


def _one_at_a_time(options: Options, name: str) -> Work:
    branch, picture = _branch(options, name), _picture(1024)
    net, (views,) = branch.net.to(options.device).to(memory_format=torch.contiguous_format), branch.view_sets

    @torch.inference_mode()
    def predict() -> np.ndarray:
        crops = views.stream(picture.to(options.device)[None] / 255, views.chunks(1))
        maps = (net(crop[:, 0])[:, None] for crop in crops)
        return to_density(branch.merge(maps, views)[0, 0]).cpu().numpy()

    return Work(predict)


def paper(name: str, options: Options) -> Iterator[Line]:
    theirs = measure(_one_at_a_time, options, name)
    peers = {"one at a time in float32": theirs}
    for precision in PRECISIONS:
        work = f"{len(_views(options, name))} views of {NETS[name]} in {precision}"
        if precision == "bfloat16" and not has_native_bfloat16(torch.device(options.device)):
            yield not_measured(work, "no native bfloat16")
            continue
        ours = measure(_by_predictor, options, name, precision)
        # Untrained nets magnify rounding: in bfloat16, a little less than the target's CC is a miss, not a fault.
        outputs = same_map(ours.output, theirs.output, 0.99 if precision == "bfloat16" else 0.999)
        least = 5 if options.on_gpu else 1.3
        met = theirs.warm >= least * ours.warm and same_map(ours.output, theirs.output).passed
        yield replace(race(work, ours, peers, None, outputs), target=Check(f"≥ {least:g}× at CC ≥ 0.999", met))
        yield race(work, ours, peers, None, outputs, first=True)


def _from_file(options: Options, model: str, file: Path, precision: Precision = "auto") -> Work:
    predictor = cache(partial(omnisal.load, model, options.device, precision=precision))
    return Work(lambda: predictor().predict(file), lambda _: None)


def shipped(model: str, target: float, options: Options) -> Iterator[Line]:
    work = f"`{model}` from a 5376×2688 JPEG to its map"
    with tempfile.TemporaryDirectory() as folder:
        photo = write_photo(Path(folder, "photo.jpg"))
        ours = measure(_from_file, options, model, photo)
        unrounded = measure(_from_file, options, model, photo, "float32") if model == "best" else None
    few, timed = measure(_one_at_a_time, options, "densesal"), len(_views(options, "densesal"))
    seconds = few.warm * YAMANAKA_PASSES / timed
    peers = {
        f"{YAMANAKA_PASSES} DenseNet-161 passes in float32, scaled from {timed}": Timing(seconds, seconds, few.peak)
    }
    yield race(work, ours, peers, target, None)
    yield race(f"{work}, with loading", ours, peers, None, None, first=True)
    if unrounded:
        yield race(f"{work}, in float32", unrounded, peers, target, None)


def latency(options: Options) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as folder:
        timing = measure(_from_file, options, "fast", write_photo(Path(folder, "photo.jpg"), 2048))
    work, target = "`fast` from a 2048×1024 JPEG to its map, warm", Check("< 80 ms", timing.warm < 0.08)
    yield Line(work, cost(timing.warm, timing.peak), "", cost(timing.warm), target)


def _fast_batch(options: Options, count: int, precision: Precision) -> Work:
    # TF32 would otherwise round the convolutions of the float32 run.
    torch.backends.cudnn.allow_tf32 = False
    pipeline = omnisal.load("fast", options.device).pipeline
    panoramas = (_picture(pipeline.panorama_size[0]) / 255).to(options.device).repeat(count, 1, 1, 1)
    lowered = running_in(precision, panoramas.device)
    return Work(torch.inference_mode()(lowered(lambda: pipeline(panoramas))), lambda maps: maps[0].cpu().numpy())


def gpu_agreement(options: Options) -> Iterator[Line]:
    for precision, least in zip(PRECISIONS, (0.99999, 0.999), strict=True):
        work = f"`fast` on the GPU in {precision} against the CPU in float32"
        if not options.on_gpu:
            yield not_measured(work, "no GPU")
            continue
        gpu, cpu = measure(_fast_batch, options, 1, precision), measure(_fast_batch, options.on_cpu, 1, "float32")
        yield race(work, gpu, {"CPU": cpu}, None, same_map(gpu.output, cpu.output, least))


def gpu_throughput(options: Options) -> Iterator[Line]:
    work = f"`fast` in bfloat16 on {GPU_BATCH} panoramas already on the GPU"
    if not options.on_gpu:
        yield not_measured(work, "no GPU")
        return
    timing = measure(_fast_batch, options, GPU_BATCH, "bfloat16")
    rate = GPU_BATCH / timing.warm
    yield Line(work, cost(timing.warm, timing.peak), "", f"{rate:.0f} a second", Check("≥ 1000", rate >= 1000))


def _mv_salgan360(options: Options, step: float) -> Work:
    sets: list[Any] = [view_sets("cube", step, fov, (192, 256), merged_fov=90) for fov in (90, 120, 360)]
    branches = [Branch(SalGAN(), views, panorama_height=1024, map_height=512) for views in sets]
    predictor = Predictor(Fusion(branches, [0.2, 0.5, 0.3]), options.device, precision="bfloat16")
    return Work(partial(predictor.predict, _picture(1024).permute(1, 2, 0).numpy()), lambda _: None)


def gpu_mv_salgan360(options: Options) -> Iterator[Line]:
    work = "All 973 passes of MV-SalGAN360 in bfloat16, warm"
    if not options.on_gpu:
        yield not_measured(work, "no GPU")
        return
    timing = measure(_mv_salgan360, options, 10)
    yield Line(work, cost(timing.warm, timing.peak), "", cost(timing.warm), Check("< 1 s", timing.warm < 1))


ROWS: dict[str, Row] = {
    **{f"papers/{name}": partial(paper, name) for name in NETS},
    "shipped/fast": partial(shipped, "fast", 400),
    "shipped/best": partial(shipped, "best", 10),
    "shipped/latency": latency,
    "gpu/agreement": gpu_agreement,
    "gpu/fast": gpu_throughput,
    "gpu/mv-salgan360": gpu_mv_salgan360,
}

"""Running a net on many views in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from omnisal.sphere import Views

Result = TypeVar("Result")

# A CPU is fastest when a chunk's activations stay in its caches, and a GPU when each kernel has much to do.
PREDICTION_PIXELS, GPU_PREDICTION_PIXELS = 2**17, 2**23
# Several times what SalGAN, the widest net, holds at once.
GPU_BYTES_PER_PIXEL = 8192
TRAINING_PIXELS = 2**20
# An exported graph holds a copy of the net's nodes for each chunk.
EXPORT_PIXELS = 2**20


def stream(view_sets: Sequence[Views], panoramas: Tensor) -> Iterator[tuple[list[Tensor], Sequence[int]]]:
    """The same few views of each set at a time, with their numbers, so memory does not grow with their count."""
    height, width = view_sets[0].size
    chunks = view_sets[0].chunks(max(1, _pixels_at_once(panoramas.device) // (len(panoramas) * height * width)))
    for numbers, *crops in zip(chunks, *(views.stream(panoramas, chunks) for views in view_sets), strict=True):
        yield crops, numbers


def _pixels_at_once(device: torch.device) -> int:
    if torch.compiler.is_exporting():
        return EXPORT_PIXELS
    if device.type != "cuda":
        return PREDICTION_PIXELS
    return min(GPU_PREDICTION_PIXELS, torch.cuda.get_device_properties(device).total_memory // GPU_BYTES_PER_PIXEL)


def recomputed(
    run: Callable[[Sequence[Tensor], Sequence[int]], Result], crops: Sequence[Tensor], numbers: Sequence[int]
) -> Iterator[Result]:
    """`run` on chunks of (B, V, C, H, W) crops. With several, each one's activations are recomputed in backward."""
    pixels_per_view = sum(tensor[:, 0, 0].numel() for tensor in crops)
    length = max(1, TRAINING_PIXELS // pixels_per_view)
    for first in range(0, len(numbers), length):
        chunk = [tensor[:, first : first + length] for tensor in crops], numbers[first : first + length]
        if length < len(numbers) and torch.is_grad_enabled():
            yield checkpoint(run, *chunk, use_reentrant=False)
        else:
            yield run(*chunk)


def each_view(net: Callable[[Tensor], Tensor], crops: Tensor) -> Tensor:
    """Apply a net for (N, C, H, W) to (B, V, C, H, W)."""
    return net(crops.flatten(0, 1)).unflatten(0, crops.shape[:2])

"""Merging views: one at a time in bounded memory, or all at once as a sparse product, which suits many channels."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from omnisal.sphere import cache as bounds
from omnisal.sphere.area import at_least_float32, restore_dtype, size_of
from omnisal.sphere.cache import GeometryCache, block_values, is_recorded
from omnisal.sphere.directions import Size
from omnisal.sphere.footprints import Cameras, Footprints

SPARSE_FROM_PLANES = 6
# Four taps with an index and a weight, in the matrix and in its transpose.
SPARSE_BYTES_PER_PIXEL = 64


def merge_views(crops: Iterator[Tensor], cameras: Cameras, size: Size, kept: GeometryCache, streamed: bool) -> Tensor:
    """Each view's (B, C, h, w) crop to (B, C, *size)."""
    first = next(crops)
    geometry = cache(partial(Footprints, cameras, size=size, device=first.device, cache=kept))
    views: Iterable[Tensor] = chain([first], crops)
    if _suits_sparse(first, cameras, size, streamed):
        # A stream may reuse its memory for the next chunk.
        views, footprints = [view.clone() if streamed else view for view in views], geometry(size_of(first))
        matrix = kept.get(footprints.job, "matrix", partial(_matrix, footprints))
        if matrix and all(view.shape == first.shape for view in views):
            table = at_least_float32(torch.stack(views, 2)).flatten(2).flatten(0, 1)
            merged = _SparseProduct.apply(table, matrix[:3], matrix[3:])
            return restore_dtype(merged.view(*first.shape[:2], *size), first.dtype)
    dtype = torch.promote_types(first.dtype, torch.float32)
    merged = first.new_zeros(first.shape[0] * first.shape[1], size[0] * size[1], dtype=dtype)
    for view, crop in enumerate(views):
        footprints = geometry(size_of(crop))
        # The copy pays for itself: it brings the crop into the processor's cache in order.
        planes = crop.flatten(0, 1)[None].to(dtype, copy=True, memory_format=torch.contiguous_format)
        for patch in kept.get(footprints.job, view, partial(footprints.patches, view), streamed):
            values = _read(planes, patch.grid.to(dtype))
            if is_recorded(values):
                # A graph would copy the whole panorama for each change to a slice.
                values = (values * patch.shares).flatten(1)
                merged.scatter_add_(1, patch.pixels(size[1]).expand_as(values), values)
            else:
                merged.view(-1, *size)[:, *patch.box].addcmul_(values, patch.shares)
    return restore_dtype(merged.view(*first.shape[:2], *size), first.dtype)


def _read(planes: Tensor, grid: Tensor) -> Tensor:
    """(1, C, H, W) at (h, w, 2) coordinates, giving (C, h, w)."""
    if is_recorded(planes):
        return F.grid_sample(planes, grid[None], align_corners=False)[0]
    # A CPU's threads share out only a batch, so each row poses as one. A graph would hold a gradient for each.
    rows = F.grid_sample(planes.expand(len(grid), -1, -1, -1), grid[:, None], align_corners=False)
    return rows[:, :, 0].transpose(0, 1)


def _suits_sparse(crop: Tensor, cameras: Cameras, size: Size, streamed: bool) -> bool:
    """For many planes of small crops, which can all be held at once."""
    held = len(cameras.poses) * crop.numel() * crop.itemsize <= (
        bounds.STREAMED_BYTES if streamed else bounds.BUDGET_BYTES
    )
    small = crop.shape[-2:].numel() * 8 <= size[0] * size[1]
    return held and small and crop.shape[:2].numel() >= SPARSE_FROM_PLANES and not torch.compiler.is_exporting()


def _matrix(footprints: Footprints) -> tuple[Tensor, ...]:
    """The matrix from all crops' pixels to the panorama's, then its transpose; nothing if they could not be kept."""
    (height, width), views = footprints.crop_size, range(len(footprints.cameras.poses))
    boxes = (box for view in views for box in footprints.boxes(view))
    pixels = sum((rows.stop - rows.start) * (columns.stop - columns.start) for rows, columns in boxes)
    targets, sources = footprints.size[0] * footprints.size[1], len(views) * height * width
    if pixels * SPARSE_BYTES_PER_PIXEL + 12 * targets + 4 * sources > bounds.BUDGET_BYTES // 2:
        return ()
    entries = []
    for view in views:
        for patch in footprints.patches(view):
            used = patch.shares.flatten().nonzero()[:, 0]
            x, y = (places.flatten()[used] for places in patch.grid.unbind(-1))
            (across, right), (down, below) = _neighbours(x, width), _neighbours(y, height)
            columns = ((view * height + down) * width)[:, None] + across
            weights = (below * patch.shares.flatten()[used])[:, None] * right
            rows = patch.pixels(footprints.size[1])[used].int().expand_as(columns)
            entries.append([part.flatten() for part in (rows, columns, weights)])
    rows, columns, weights = (torch.cat(parts) for parts in zip(*entries, strict=True))
    return *_by_row(rows, columns, weights, targets), *_by_row(columns, rows, weights, sources)


def _neighbours(places: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """(2, N) each: the pixels on both sides of (N,) coordinates in ±1, and their bilinear weights."""
    places = (places + 1) * (side / 2) - 0.5
    lower = places.floor()
    return torch.stack([lower, lower + 1]).int().clamp_(0, side - 1), torch.stack([lower + 1 - places, places - lower])


def _by_row(rows: Tensor, columns: Tensor, weights: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """A sparse matrix as its columns and weights in the order of rows, and where each row starts."""
    order, lengths = rows.argsort(stable=True), rows.bincount(minlength=count)
    return columns.index_select(0, order), weights.index_select(0, order), (lengths.cumsum(0) - lengths).int()


class _SparseProduct(torch.autograd.Function):
    """A matrix times each row of a table. It does not export, and torch's own gradient would sort on every call."""

    generate_vmap_rule = True

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.matrices = inputs[2], inputs[1]

    @staticmethod
    def forward(table: Tensor, matrix: Sequence[Tensor], transposed: Sequence[Tensor]) -> Tensor:
        columns, weights, starts = matrix
        product = table.new_empty(len(table), len(starts))
        weights, planes = weights.to(table.dtype), max(64, 2 * block_values(table) // len(starts))
        for part, out in zip(table.split(planes), product.split(planes), strict=True):
            out.copy_(F.embedding_bag(columns, part.T.contiguous(), starts, mode="sum", per_sample_weights=weights).T)
        return product

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _SparseProduct.apply(gradient, *ctx.matrices), None, None

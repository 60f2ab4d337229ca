"""A trained pipeline as one ONNX file, which is compared with `predict` in onnxruntime before it is kept."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir
import torch
import torch.nn.functional as F
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, DeduplicateHashedInitializersPass
from onnxscript import opset20 as op
from torch import Tensor, nn

from omnisal.errors import UserError
from omnisal.io.files import atomic
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.predictor import DEFAULT_SIZE, Predictor
from omnisal.sphere import resize, to_density
from omnisal.sphere.area import size_of
from omnisal.sphere.directions import Size

INPUT, OUTPUT = "panorama", "saliency"
TOLERANCE = 0.02
TALLEST = 4096
# Each view adds its own nodes and sampling grids to the graph.
MOST_VIEWS, MOST_VIEW_PIXELS = 256, 2**25
# A protocol buffer ends at 2 GiB.
MOST_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Exported:
    input_size: Size
    output_size: Size
    difference: float
    """The largest in any pixel between onnxruntime and `predict` in float32, on a test picture."""
    prefers_bfloat16: bool
    """Whether `predict` leaves float32 by default, on devices where bfloat16 is native."""


def export_onnx(
    model: str | Path, out: Path, input_size: int | Size | None = None, size: int | Size = DEFAULT_SIZE
) -> Exported:
    """Write a graph from (1, 3, *input_size) RGB in 0..1 to the (1, *size) map that `predict` gives in float32.

    `model` is as in `omnisal.load`. The input is at the model's own size unless `input_size` says otherwise.
    """
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise UserError(f"{out}: must name a file that ends in .onnx")
    size, input_size = _checked(size, "size"), None if input_size is None else _checked(input_size, "input size")
    predictor = Predictor.load(model, "cpu", "float32")
    _check_views(predictor.pipeline, model)
    picture = _test_picture(input_size or predictor.pipeline.panorama_size)
    pixels = picture[None] / 255
    expected = predictor.predict(picture.permute(1, 2, 0).numpy(), size)
    with atomic(out) as temporary:
        # A folder that cannot be written should not wait for the export.
        temporary.touch()
        with _refusing(f"{model}: cannot be exported"):
            graph = _record(_Finished(predictor.pipeline, size).eval(), pixels)
        _save(graph, temporary, model)
        del graph
        with _refusing(f"{model}: onnxruntime cannot run its graph"):
            difference = float(np.abs(_run(temporary, pixels) - expected).max())
        if not difference <= TOLERANCE:
            advice = "; try the model's own input size" * (size_of(pixels) != predictor.pipeline.panorama_size)
            raise UserError(
                f"{model}: not exported, since in onnxruntime a pixel differs from predict by {difference:.3g}, "
                f"and at most {TOLERANCE} is allowed{advice}"
            )
    return Exported(size_of(pixels), size, difference, predictor.pipeline.prefers_bfloat16)


class _Finished(nn.Module):
    """What `Predictor.predict` does with a whole, level panorama."""

    def __init__(self, pipeline: Pipeline, size: Size) -> None:
        super().__init__()
        self.pipeline, self.size = pipeline, size

    def forward(self, panorama: Tensor) -> Tensor:
        if size_of(panorama) != self.pipeline.panorama_size:
            # Pillow's filter, with which pictures are decoded.
            panorama = F.interpolate(panorama, self.pipeline.panorama_size, mode="bilinear", antialias=True)
        return to_density(resize(self.pipeline(panorama), self.size))


def _checked(size: int | Size, name: str) -> Size:
    height, width = (size, 2 * size) if isinstance(size, int) else size
    if not 2 <= height <= TALLEST or width != 2 * height:
        raise UserError(f"{name} must be H×2H with H from 2 to {TALLEST}, not {height}x{width}")
    return height, width


def _check_views(pipeline: Pipeline, model: str | Path) -> None:
    view_sets = [views for part in pipeline.modules() for views in getattr(part, "view_sets", ())]
    count = sum(map(len, view_sets))
    pixels = sum(len(views) * views.size[0] * views.size[1] for views in view_sets)
    if count > MOST_VIEWS or pixels > MOST_VIEW_PIXELS:
        raise UserError(
            f"{model}: too large to export, with {count} views of {pixels:,} pixels in all, where the limits are "
            f"{MOST_VIEWS} and {MOST_VIEW_PIXELS:,}; train it with a coarser test_views.step"
        )


def _test_picture(size: Size) -> Tensor:
    """(3, H, W) uint8 patches of many sizes, so that the map has peaks and a misplaced view shows."""
    generator = torch.Generator().manual_seed(0)
    layers = (torch.randn(1, 3, rows, 2 * rows, generator=generator) ** 3 for rows in (3, 7, 19, 47))
    mixed = sum((F.interpolate(layer, size)[0] for layer in layers), torch.zeros(()))
    return (128 + 12 * mixed).clamp(0, 255).to(torch.uint8)


@contextmanager
def _refusing(complaint: str) -> Iterator[None]:
    """One line in place of the pages that the exporter prints, logs and raises. Its errors share no base class."""
    disabled = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0][:200]
        raise UserError(f"{complaint}: {type(cause).__name__}: {reason}") from error
    finally:
        logging.disable(disabled)


@torch.no_grad()
def _record(module: nn.Module, pixels: Tensor) -> onnx_ir.Model:
    # Given a module, torch.onnx would try a second tracer after a failure, and report that one's.
    program = torch.export.export(module, (pixels,), strict=False)
    converted = torch.onnx.export(
        program,
        input_names=[INPUT],
        output_names=[OUTPUT],
        opset_version=op.version,
        custom_translation_table={torch.ops.aten.sigmoid.default: _sigmoid},
    )
    assert converted is not None
    return converted.model


def _sigmoid(logits: Any) -> Any:
    """onnxruntime's own is 17% off at −15 and 0 at −20, which shows once a map is normalised or its logarithm taken."""
    one: Any = op.Constant(value_float=1.0)
    return op.Reciprocal(op.Add(op.Exp(op.Neg(logits)), op.CastLike(one, logits)))


def _save(graph: onnx_ir.Model, path: Path, model: str | Path) -> None:
    # Each node holds a stack trace, with this machine's paths.
    ClearMetadataAndDocStringPass()(graph)
    # The exporter stores a transposed copy of a linear layer's weights for each time that it is called.
    DeduplicateHashedInitializersPass()(graph)
    graph.producer_name, graph.producer_version = "omnisal", version("omnisal")
    graph.doc_string = (
        f"{INPUT}: an equirectangular picture, RGB in 0..1. {OUTPUT}: density per solid angle, in which 1 is chance."
    )
    held = sum(value.const_value.nbytes for value in graph.graph.initializers.values() if value.const_value is not None)
    if held > MOST_BYTES:
        raise UserError(f"{model}: too large to export, with {held:,} bytes where one ONNX file holds {MOST_BYTES:,}")
    onnx_ir.save(graph, path, format="protobuf")


def _run(path: Path, pixels: Tensor) -> np.ndarray:
    # onnxruntime reports its use to its makers, unless this is set before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return session.run([OUTPUT], {INPUT: pixels.numpy()})[0][0]

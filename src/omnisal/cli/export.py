"""`omnisal export`."""

import argparse
from importlib.util import find_spec
from typing import Any

from omnisal.cli.allocator import lasting_objects
from omnisal.cli.arguments import map_size, user_path
from omnisal.errors import UserError
from omnisal.report.wording import printable

EXTRA = ("onnx", "onnx_ir", "onnxscript", "onnxruntime")


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="write a model as an ONNX file",
        description="Write one ONNX file from a (1, 3, H, W) panorama, RGB in 0..1, to its (1, h, w) map. "
        "It is kept only if onnxruntime gives the map of `predict --precision float32` for a test picture.",
        epilog="example: omnisal export --model fast --out fast.onnx",
    )
    add = parser.add_argument
    add("--model", default="fast", help="a shipped model, checkpoint or run folder (default: fast)")
    add("--out", required=True, type=user_path, metavar="FILE.onnx", help="the file to write")
    add("--input-size", type=map_size, metavar="HxW", help="the panorama's size (default: the model's own)")
    add("--size", type=map_size, metavar="HxW", help="the map's size (default: 512x1024)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise UserError(f"export needs {', '.join(missing)}: pip install 'omnisal[onnx]'")
    with lasting_objects():
        from omnisal.pipeline.export import INPUT, OUTPUT, export_onnx
        from omnisal.pipeline.predictor import DEFAULT_SIZE

    result = export_onnx(options.model, options.out, options.input_size, options.size or DEFAULT_SIZE)
    print(printable(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.1f} MB)"))
    print(f"input   {INPUT} {(1, 3, *result.input_size)}, float32 RGB in 0..1")
    print(f"output  {OUTPUT} {(1, *result.output_size)}, in which 1 is chance")
    print(f"On a test picture, onnxruntime differs from predict in float32 by at most {result.difference:.1g}.")
    if result.prefers_bfloat16:
        print("Where bfloat16 is native, predict takes it for this model; compare with predict --precision float32.")

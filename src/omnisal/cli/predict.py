"""`omnisal predict`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omnisal.cli.allocator import lasting_objects
from omnisal.cli.arguments import field_of_view, map_size, tile_grid, user_path
from omnisal.errors import UserError
from omnisal.report.wording import counted, printable

if TYPE_CHECKING:
    from omnisal.report.highlights import Highlights


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="write saliency maps for panoramas",
        description="Write <stem>.npy (the map; 1 is chance), <stem>.png, <stem>.overlay.jpg, <stem>.vr.json "
        "(hotspots, opening view, tile shares), <stem>.opening.jpg, and index.html (a 360° viewer).",
        epilog="example: omnisal predict room.jpg holiday/ --out maps",
    )
    parser.add_argument(
        "inputs", nargs="+", type=user_path, metavar="INPUT", help="equirectangular pictures, or folders"
    )
    parser.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder to write to")
    parser.add_argument("--model", default="fast", help="a shipped model, checkpoint or run folder (default: fast)")
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:1, ... (default: a GPU if there is one)")
    parser.add_argument(
        "--precision",
        default="auto",
        choices=["auto", "float32", "bfloat16"],
        help="of the nets; auto takes bfloat16 for a model that prefers it, where it is native (default: auto)",
    )
    parser.add_argument("--size", type=map_size, metavar="HxW", help="the maps' size (default: 512x1024)")
    parser.add_argument(
        "--stereo",
        choices=["top-bottom", "side-by-side", "auto"],
        help="predict for the left eye of stereo pictures; auto takes 1:1 and 4:1 pictures for stereo",
    )
    parser.add_argument(
        "--bin", action="store_true", help="also write the Salient360! .bin format; the default size is then 1024x2048"
    )
    add = parser.add_argument_group("for VR").add_argument
    add("--hotspots", type=int, metavar="N", help="how many hotspots to list at most (default: 5)")
    add("--fov", type=field_of_view, metavar="VxH", help="the opening view's degrees, vertical first (default: 60x90)")
    add("--max-pitch", type=float, metavar="DEGREES", help="its steepest pitch; 0 keeps it level (default: 90)")
    add("--tiles", type=tile_grid, metavar="ROWSxCOLUMNS", help="the streaming grid (default: 4x8)")
    add(
        "--detail",
        type=int,
        metavar="H",
        help="decode pictures again at this height, up to 2048, for a sharper viewer and a larger thumbnail",
    )
    parser.set_defaults(run=run)


def _highlights(options: argparse.Namespace) -> "Highlights":
    from omnisal.report.highlights import Highlights
    from omnisal.vr.hotspots import check_count
    from omnisal.vr.opening import check_fov, check_max_pitch
    from omnisal.vr.shares import check_grid

    given: dict[str, Any] = {}
    for option, name, value, check in (
        ("--hotspots", "count", options.hotspots, check_count),
        ("--fov", "fov", options.fov, check_fov),
        ("--max-pitch", "max_pitch", options.max_pitch, check_max_pitch),
        ("--tiles", "grid", options.tiles, check_grid),
    ):
        if value is not None:
            try:
                check(value)
            except ValueError as error:
                raise UserError(option + str(error).removeprefix(name)) from error
            given[name] = value
    return Highlights(**given)


def run(options: argparse.Namespace) -> None:
    with lasting_objects():
        from tqdm import tqdm

        from omnisal.io.maps import CHALLENGE_SIZE
        from omnisal.pipeline.predictor import DEFAULT_SIZE, Predictor, check_size
        from omnisal.report.predictions import INDEX, predict_files
        from omnisal.report.scene import PICTURE_HEIGHTS

    size = options.size or (CHALLENGE_SIZE if options.bin else DEFAULT_SIZE)
    check_size(size)
    highlights = _highlights(options)
    if options.detail is not None and options.detail not in PICTURE_HEIGHTS:
        raise UserError(f"--detail must be from {PICTURE_HEIGHTS[0]} to {PICTURE_HEIGHTS[-1]}, not {options.detail}")
    predictor = Predictor.load(options.model, options.device, options.precision)
    failures = []

    def show(message: str) -> None:
        failures.append(message)
        tqdm.write(f"omnisal: {printable(message)}", sys.stderr)

    model = Path(options.model).name
    entries = predict_files(
        predictor,
        options.inputs,
        options.out,
        size,
        model,
        show,
        stereo=options.stereo,
        binary=options.bin,
        highlights=highlights,
        detail=options.detail,
    )
    for entry in entries:
        for warning in entry.warnings:
            print(printable(f"omnisal: {entry.name}: warning: {warning}"), file=sys.stderr)
        if entry.renamed:
            print(printable(f"{entry.name} is saved as {entry.stem}, because its own name was taken."))
    if entries:
        print(f"Predicted {counted(len(entries), 'picture')}: {(options.out / INDEX).absolute()}")
    if failures:
        sys.exit(1)

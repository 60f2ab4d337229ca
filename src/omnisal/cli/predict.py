"""`omnisal predict`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from omnisal.cli.arguments import map_size, user_path
from omnisal.report.wording import counted, printable


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="write saliency maps for panoramas",
        description="Write <stem>.npy (the map; 1 is chance), <stem>.png, <stem>.overlay.jpg and index.html.",
        epilog="example: omnisal predict room.jpg holiday/ --out maps",
    )
    parser.add_argument(
        "inputs", nargs="+", type=user_path, metavar="INPUT", help="equirectangular pictures, or folders"
    )
    parser.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder to write to")
    parser.add_argument("--model", default="fast", help="a shipped model, checkpoint or run folder (default: fast)")
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:1, ... (default: a GPU if there is one)")
    parser.add_argument("--size", type=map_size, metavar="HxW", help="the maps' size (default: 512x1024)")
    parser.add_argument(
        "--stereo",
        choices=["top-bottom", "side-by-side", "auto"],
        help="predict for the left eye of stereo pictures; auto takes 1:1 and 4:1 pictures for stereo",
    )
    parser.add_argument(
        "--bin", action="store_true", help="also write the Salient360! .bin format; the default size is then 1024x2048"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from omnisal.io.maps import CHALLENGE_SIZE
    from omnisal.pipeline.predictor import DEFAULT_SIZE, Predictor, check_size
    from omnisal.report.predictions import INDEX, predict_files

    size = options.size or (CHALLENGE_SIZE if options.bin else DEFAULT_SIZE)
    check_size(size)
    predictor = Predictor.load(options.model, options.device)
    failures = []

    def show(message: str) -> None:
        failures.append(message)
        tqdm.write(f"omnisal: {printable(message)}", sys.stderr)

    model = Path(options.model).name
    entries = predict_files(
        predictor, options.inputs, options.out, size, model, show, stereo=options.stereo, binary=options.bin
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

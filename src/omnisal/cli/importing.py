"""`omnisal import`."""

import argparse
from typing import Any

from omnisal.cli.arguments import user_path


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "import",
        help="convert the papers' own weight files",
        description="Convert the authors' weight files into an omnisal checkpoint, without running code from them.",
        epilog="example: omnisal import salgan gen_modelWeights0090.npz --out salgan.safetensors",
    )
    parser.add_argument("kind", choices=["salgan", "salgan360", "mv-salgan360", "odisal", "deepgaze"])
    parser.add_argument(
        "files", nargs="+", type=user_path, metavar="FILE", help="for mv-salgan360: FoV 90, 120 and 360"
    )
    parser.add_argument("--out", required=True, type=user_path, metavar="FILE.safetensors")
    parser.add_argument("--discriminator", type=user_path, metavar="FILE", help="SalGAN's, to go on training with it")
    parser.add_argument("--fov", nargs="+", type=float, default=[], help="the angles of an odisal model of panoramas")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from omnisal.pipeline.base import Pipeline
    from omnisal.pipeline.published import import_weights

    model = import_weights(options.kind, options.files, options.out, options.discriminator, options.fov)
    use = "omnisal predict --model " if isinstance(model, Pipeline) else "omnisal train start_from="
    print(f"Wrote {options.out}, for {use}{options.out}")

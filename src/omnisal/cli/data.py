"""`omnisal data`."""

import argparse
from pathlib import Path
from typing import Any


def add_command(commands: Any) -> None:
    actions = commands.add_parser("data", help="work with data sets").add_subparsers(required=True, metavar="ACTION")
    parser = actions.add_parser(
        "synthesize",
        help="generate synthetic scenes with simulated gaze",
        description="Generate synthetic scenes with simulated gaze, in the Salient360! 2018 layout.",
        epilog="example: omnisal data synthesize scenes --scenes 20",
    )
    parser.add_argument("root", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--scenes", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--height", type=int, default=1024, help="of each picture (default: 1024)")
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(run=synthesize)


def synthesize(options: argparse.Namespace) -> None:
    from omnisal.data.synthetic import write_synthetic

    write_synthetic(options.root, options.scenes, options.height, options.seed)
    print(f"Wrote {options.scenes} synthetic scene{'s' * (options.scenes > 1)} to {options.root}")

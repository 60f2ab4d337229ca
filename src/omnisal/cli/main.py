"""The entry point. Commands import what they need late, so that `--help` answers at once."""

import argparse
import os
import sys
from typing import NoReturn

from omnisal.cli import data, predict
from omnisal.errors import UserError

HYDRA_APPS = {"train": "train a model", "evaluate": "score a trained model on a data set"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def make_parser() -> Parser:
    parser = Parser(prog="omnisal", description="Predict where people look in 360° images.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    predict.add_command(commands)
    for name, summary in HYDRA_APPS.items():
        commands.add_parser(name, help=summary)
    data.add_command(commands)
    return parser


def main() -> None:
    arguments = sys.argv[1:]
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        if arguments and arguments[0] in HYDRA_APPS:
            from omnisal.runs.app import run_app

            run_app(arguments[0], arguments[1:])
        else:
            options = make_parser().parse_args(arguments)
            options.run(options)
    except UserError as error:
        sys.exit(f"omnisal: {error}")
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"omnisal: {error.filename}: {error.strerror}")
    except KeyboardInterrupt:
        sys.exit(130)

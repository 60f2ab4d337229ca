"""The entry point. Commands import what they need late, so that `--help` answers at once."""

import argparse
import os
import sys
from typing import NoReturn

from omnisal.cli import dashboard, data, export, importing, predict, reproduce, score
from omnisal.cli.allocator import keep_freed_memory
from omnisal.errors import UserError
from omnisal.report.wording import printable

HYDRA_APPS = {"train": "train a model", "evaluate": "score a trained model on a data set"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}; see {self.prog} --help\n")


def make_parser() -> Parser:
    parser = Parser(
        prog="omnisal",
        description="Predict where people look in 360° images.",
        epilog="example: omnisal predict room.jpg --out maps",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    predict.add_command(commands)
    score.add_command(commands)
    for name, summary in HYDRA_APPS.items():
        commands.add_parser(name, help=summary)
    reproduce.add_command(commands)
    export.add_command(commands)
    importing.add_command(commands)
    data.add_command(commands)
    dashboard.add_command(commands)
    return parser


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = make_parser()
    options, rest = parser.parse_known_args(arguments)
    # argparse takes positional words in one stretch only, but overrides may follow the options.
    if hasattr(options, "words") and not any(word.startswith("-") for word in rest):
        options.words += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def main() -> None:
    arguments = sys.argv[1:]
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    keep_freed_memory()
    try:
        if arguments and arguments[0] in HYDRA_APPS:
            from omnisal.runs.app import run_app

            run_app(arguments[0], arguments[1:])
        else:
            options = parse(arguments)
            options.run(options)
    except UserError as error:
        sys.exit(printable(f"omnisal: {error}"))
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(printable(f"omnisal: {error.filename}: {error.strerror}"))
    except KeyboardInterrupt:
        sys.exit(130)

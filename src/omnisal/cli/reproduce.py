"""`omnisal reproduce`."""

import argparse
from pathlib import Path
from typing import Any

from omnisal.cli.arguments import user_path
from omnisal.errors import UserError


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="regenerate the papers' tables",
        description="Run what the tables need, and write DIR/<TABLE>/table.csv, .md and .tex, with plots. "
        "Overrides are those of `omnisal train`, and seeds=[0,1], sets.flat=DIR, sets.salient2017=DIR, sets.vr=DIR.",
        epilog="example: omnisal reproduce chao2021/table3 --out tables data.root=salient360 sets.flat=osie",
    )
    parser.add_argument("words", nargs="*", metavar="TABLE|KEY=VALUE", help="tables, papers or `all`, and overrides")
    parser.add_argument("--out", type=user_path, metavar="DIR", help="the folder for tables and runs")
    parser.add_argument("--list", action="store_true", help="name the tables")
    parser.add_argument("--dry-run", action="store_true", help="list the jobs, and run none")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from omnisal.runs.reproduce.definitions import choose_tables

    overrides = [word for word in options.words if "=" in word or word.startswith("~")]
    tables = choose_tables([word for word in options.words if word not in overrides] or ["all"] * options.list)
    if options.list:
        for table in tables:
            print(f"{table.name:22}{table.title}")
        return
    if not tables:
        raise UserError("name a TABLE, or all; omnisal reproduce --list names them")
    if options.out is None and not options.dry_run:
        raise UserError("--out must name the folder for the tables")
    from omnisal.runs.reproduce.command import reproduce

    reproduce(tables, options.out or Path(), overrides, options.dry_run)

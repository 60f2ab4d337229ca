"""`omnisal dashboard`."""

import argparse
import os
from importlib.util import find_spec
from typing import Any

from omnisal.cli.arguments import user_path
from omnisal.errors import UserError


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "dashboard",
        help="make the wandb workspace for omnisal's runs",
        epilog="example: omnisal dashboard --entity my-team",
    )
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--entity", help="save it to this wandb user or team")
    target.add_argument("--out", type=user_path, metavar="FILE.json", help="write it to a file, and upload nothing")
    parser.add_argument("--project", default="omnisal", help="the runs' logger.project (default: %(default)s)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    if not find_spec("wandb_workspaces"):
        raise UserError("dashboard needs wandb-workspaces: pip install 'omnisal[dashboard]'")
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    from omnisal.io.files import write_json
    from omnisal.runs.dashboard import build_workspace, save, specification

    workspace = build_workspace(options.entity or "", options.project)
    if options.out:
        write_json(options.out, specification(workspace))
        print(options.out)
    else:
        save(workspace)

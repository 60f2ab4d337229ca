"""`omnisal data`."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omnisal.cli.arguments import user_path
from omnisal.errors import UserError
from omnisal.report.wording import counted, printable

if TYPE_CHECKING:
    from omnisal.data.check import Checked
    from omnisal.data.pictures import GazeSet

MOST_LINES = 40


def add_command(commands: Any) -> None:
    group = commands.add_parser("data", help="work with data sets", epilog="example: omnisal data check my-study")
    actions = group.add_subparsers(required=True, metavar="ACTION")
    parser = actions.add_parser(
        "check",
        help="look for faults in a data set",
        description="Read all of a data set, count it, name its faults and draw its gaze. Exits with 1 on a problem.",
        epilog="example: omnisal data check my-study",
    )
    parser.add_argument("root", type=user_path, metavar="DIR", help="the data set's folder")
    parser.add_argument("--gaze", choices=("head+eye", "head"), default="head+eye", help="(default: head+eye)")
    parser.add_argument("--eyes", choices=("both", "left", "right"), default="both", help="(default: both)")
    parser.add_argument(
        "--sheet",
        type=user_path,
        metavar="FILE",
        help="the contact sheet, .jpg or .png (default: ./<DIR's name>.gaze.jpg)",
    )
    parser.add_argument("--all", action="store_true", help=f"list minor findings too, and more than {MOST_LINES}")
    parser.set_defaults(run=check)

    parser = actions.add_parser(
        "synthesize",
        help="generate synthetic scenes with simulated gaze",
        description="Generate synthetic scenes with simulated gaze, in the Salient360! 2018 layout.",
        epilog="example: omnisal data synthesize scenes --scenes 20",
    )
    parser.add_argument("root", type=user_path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--scenes", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--height", type=int, default=1024, help="of each picture (default: 1024)")
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(run=synthesize)


def check(options: argparse.Namespace) -> None:
    from omnisal.data.check import check_gaze_set
    from omnisal.data.layouts import survey
    from omnisal.report.contact_sheet import write_contact_sheet

    sheet = _sheet_path(options.root, options.sheet)
    gaze_set = survey(options.root, options.gaze, options.eyes)
    checked = check_gaze_set(gaze_set)
    problems = [f"problem: {finding.message}" for finding in checked.findings if finding.level in ("problem", "fatal")]
    noted = ("note", "detail") if options.all else ("note",)
    findings = problems + [f"note: {finding.message}" for finding in checked.findings if finding.level in noted]
    if not options.all and len(findings) > MOST_LINES:
        findings[MOST_LINES:] = [f"and {len(findings) - MOST_LINES} more; --all lists them"]
    for line in [*_counts(gaze_set, checked), *findings]:
        print(printable(line))
    write_contact_sheet(sheet, checked.tiles)
    print(f"sheet         {sheet} ({len(checked.tiles)} of {counted(len(gaze_set.pictures), 'picture')})")
    if problems:
        raise UserError(f"{options.root}: {counted(len(problems), 'problem')}, listed above")
    print("No problems found.")


def _sheet_path(root: Path, asked: Path | None) -> Path:
    """Never among the data, which may be read-only, and where it could replace a picture or be taken for one."""
    root = root.resolve()
    if asked is None:
        name = f"{root.name}.gaze.jpg"
        usable = not Path.cwd().is_relative_to(root) and os.access(".", os.W_OK)
        return Path(name) if usable else Path(tempfile.mkdtemp(prefix="omnisal-"), name)
    if asked.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise UserError(f"--sheet must end in .jpg or .png, not {asked}")
    if asked.resolve().is_relative_to(root):
        raise UserError(f"--sheet must lie outside the data set's folder, not at {asked}")
    return asked


def _counts(gaze_set: "GazeSet", checked: "Checked") -> list[str]:
    observers = [seen.observers for seen in checked.inspections]
    maps = sum(picture.read_map is not None for picture in gaze_set.pictures)
    without = len(observers) - maps
    built = f"{without:,} from fixations, σ = {gaze_set.sigma:g}{' px' if gaze_set.flat else '°'}"
    splits = "none; add splits.json, or train with data.folds"
    if gaze_set.splits:
        splits = ", ".join(f"{len(names):,} {split}" for split, names in gaze_set.splits.items())
        splits += f" ({gaze_set.split_rule})"
    rows = {
        "layout": gaze_set.name,
        "pictures": f"{len(observers):,} flat" if gaze_set.flat else counted(len(observers), "panorama"),
        "viewings": f"{sum(observers):,} ({' to '.join(map(str, sorted({min(observers), max(observers)})))} a picture)",
        "fixations": f"{sum(seen.fixations for seen in checked.inspections):,}",
        "maps": ", ".join(text for text, count in ((f"{maps:,} from files", maps), (built, without)) if count),
        "splits": splits,
    }
    return [f"{label:<14}{value}" for label, value in rows.items()]


def synthesize(options: argparse.Namespace) -> None:
    from omnisal.data.synthetic import write_synthetic

    write_synthetic(options.root, options.scenes, options.height, options.seed)
    print(f"Wrote {counted(options.scenes, 'synthetic scene')} to {options.root}")

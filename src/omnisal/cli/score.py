"""`omnisal score`."""

import argparse
import json
import sys
from typing import Any, get_args

from omnisal.cli.arguments import map_size, user_path
from omnisal.errors import UserError
from omnisal.measures import ProtocolName
from omnisal.report.wording import printable

HEIGHTS = range(4, 4097)
SIGMAS = (0.1, 90)


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "score",
        help="score a folder of saliency maps from any model",
        description="Score every picture that has a map, beside the latitude prior and the other observers.",
        epilog="example: omnisal score maps --data salient360 --split test --protocol odisal",
    )
    add = parser.add_argument
    add(
        "predictions",
        type=user_path,
        metavar="PREDICTIONS",
        help="a folder of .npy, .bin, PNG or JPEG maps of any size",
    )
    add("--data", required=True, type=user_path, metavar="DIR", help="the data set's folder")
    add(
        "--protocol", default="sphere", choices=get_args(ProtocolName), help="whose rules to score by (default: sphere)"
    )
    add("--split", default="all", choices=("all", "train", "val", "test"), help="which pictures (default: all)")
    add("--against", type=user_path, metavar="DIR", help="another model's maps, for a paired comparison")
    add("--json", action="store_true", help="print JSON in place of the tables")
    add("--out", type=user_path, metavar="DIR", help="also write scores.csv, scores.json and a 360° viewer here")
    add("--gaze", default="head+eye", choices=("head+eye", "head"), help="which gaze is the truth (default: head+eye)")
    add("--eyes", default="both", choices=("both", "left", "right"), help="which eye's fixations (default: both)")
    add("--sigma", type=float, metavar="DEGREES", help="build the true maps from the fixations, with this Gaussian")
    add("--size", type=map_size, metavar="HxW", help="score at this size (default: the true maps' or the protocol's)")
    add("--extra", action="store_true", help="add information gain, AUC-Borji and shuffled AUC")
    add("--no-baselines", dest="baselines", action="store_false", help="skip the prior and the other observers")
    add("--seed", type=int, default=0, help="for intervals and everything else that is drawn (default: 0)")
    parser.set_defaults(run=run)


def _check(options: argparse.Namespace) -> None:
    if options.sigma is not None and not SIGMAS[0] <= options.sigma <= SIGMAS[1]:
        raise UserError(f"--sigma must be from {SIGMAS[0]} to {SIGMAS[1]} degrees, not {options.sigma:g}")
    if (size := options.size) and (size[0] not in HEIGHTS or size[1] != 2 * size[0]):
        raise UserError(f"--size must be H×2H with H from {HEIGHTS[0]} to {HEIGHTS[-1]}, not {size[0]}x{size[1]}")
    if options.seed < 0:
        raise UserError(f"--seed must not be negative, but is {options.seed}")


def run(options: argparse.Namespace) -> None:
    _check(options)

    from omnisal.data.layouts import read_gaze_set
    from omnisal.report import scores as report
    from omnisal.report.comparison import Comparisons
    from omnisal.runs.score import score_folder
    from omnisal.runs.score_truth import Scorer

    gaze_set = read_gaze_set(options.data, options.gaze, options.eyes)
    if options.out:
        report.check_output(options.out)
    scorer = Scorer(gaze_set, options.protocol, options.sigma, options.size, options.seed, options.extra)
    split = None if options.split == "all" else options.split
    result = {"gaze": options.gaze, "eyes": options.eyes}
    comparisons = Comparisons(options.out) if options.out else None
    result |= score_folder(options.predictions, scorer, split, options.against, options.baselines, comparisons)
    if comparisons and result["images"]:
        report.write_scores(comparisons, result)
    if options.json:
        print(json.dumps(result, indent=2, allow_nan=False))
    elif result["images"]:
        print(report.as_text(result))
        if options.out:
            print(f"Report: {(options.out / report.INDEX).absolute()}")
    for failure in (failures := report.failures(result)):
        print(f"omnisal: {printable(failure)}", file=sys.stderr)
    if failures:
        sys.exit(1)

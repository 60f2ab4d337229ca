"""Time omnisal beside its peers, and write one Markdown table."""

import argparse
import sys
import traceback
from pathlib import Path

import torch

from experiments.bench import commands, geometry, inference, peers, scoring, training
from experiments.bench.table import HEADER, Check, Line, hardware
from experiments.bench.timing import Options, import_once
from omnisal.io.files import write_text

PARTS = (geometry, scoring, training, inference, commands)
ROWS = {name: row for part in PARTS for name, row in part.ROWS.items()}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m experiments.bench", description=__doc__, epilog=f"rows: {' '.join(ROWS)}"
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="only the rows whose names start so, such as cut or merge/1k")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="default: a GPU if there is one")
    add("--out", type=Path, default=Path("outputs/bench.md"), help="default: %(default)s")
    add("--cpu-time", action="store_true", help="count process CPU time, for one thread on a busy machine")
    add("--pictures", type=int, default=100, help="how many `omnisal predict` gets (default: %(default)s)")
    add("--pretrained", action="store_true", help="download the backbones' weights for the papers' nets")
    given = parser.parse_args()
    for start in given.rows:
        if not any(name.startswith(start) for name in ROWS):
            parser.error(f"no row starts with {start}; --help lists them")
    if given.pictures < 10:
        parser.error("--pictures must be at least 10")
    if given.device != "cpu" and not (given.device.startswith("cuda") and torch.cuda.is_available()):
        parser.error(f"--device must be cpu, or a CUDA GPU that is present, not {given.device}")
    return given


def main() -> int:
    """Fails when a row breaks or outputs disagree; a missed target is only marked."""
    given = parse()
    options = Options(given.device, given.cpu_time, given.pictures, given.pretrained)
    import_once([*(part.__name__ for part in PARTS), *peers.MODULES])
    text, sound = [hardware(options), "", HEADER], True
    print(*text, sep="\n", flush=True)
    for name in (name for name in ROWS if name.startswith(tuple(given.rows) or "")):
        try:
            lines = list(ROWS[name](options))
        except Exception as error:  # One row that runs out of memory must not lose the others.
            traceback.print_exc()
            lines = [Line("", outputs=Check(type(error).__name__, False))]
        for line in lines:
            sound &= line.outputs is None or line.outputs.passed
            text.append(line.markdown(name))
            print(text[-1], flush=True)
    write_text(given.out, "\n".join(text) + "\n")
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())

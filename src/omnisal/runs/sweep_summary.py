"""A sweep's result: each job, and the mean and spread over folds and seeds of each remaining combination."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from omnisal.io.files import write_text
from omnisal.io.sheets import write_csv
from omnisal.measures import MEASURES, RANKED
from omnisal.runs.folder import SCORES, read_provenance
from omnisal.runs.job import Status
from omnisal.runs.sweep_job import SweepJob

REPEATS = ("seed", "data.fold")
SETTING = ("data", "scale", "protocol")

Row = dict[str, Any]


def write_summary(folder: Path, jobs: Sequence[SweepJob], statuses: Sequence[Status]) -> str:
    """Write jobs.csv, summary.csv and summary.md, and give the text to print."""
    points = [_point(job) for job in jobs]
    varied = [key for key in points[0] if len({point[key] for point in points}) > 1]
    keys = [key for key in varied if key not in REPEATS]
    # A failed job's folder may hold the scores of another config.
    results = [_result(job.folder) if status.ok else {} for job, status in zip(jobs, statuses, strict=True)]
    named = (f"{split}/{name}" for split in ("train", "val", "test") for name in MEASURES)
    metrics = [name for name in named if any(name in result for result in results)]

    each: list[Row] = []
    groups: dict[tuple[str, ...], list[Row]] = {}
    for job, point, status, result in zip(jobs, points, statuses, results, strict=True):
        row = {"job": job.number, "folder": str(job.folder), "state": status.state, "error": status.error}
        each.append(row | {f"{key}=": point[key] for key in varied} | result)
        groups.setdefault(tuple(point[key] for key in keys), []).append(each[-1])
    combined = [_combine(members, keys, metrics) for members in groups.values()]
    columns = ["job", "folder", "state", "error", *(f"{key}=" for key in varied), *SETTING, *metrics]
    _write(folder / "jobs.csv", columns, each)
    _write(folder / "summary.csv", list(combined[0]), combined)

    table = _table(combined, keys, [name for name in metrics if name.partition("/")[2] in RANKED])
    settings = dict.fromkeys("{data} data, {scale} scale, {protocol} protocol".format(**r) for r in results if r)
    over = " and ".join(key for key in varied if key in REPEATS)
    notes = [*settings, *([f"Mean ± sample standard deviation over {over}"] if over else [])]
    for row in each:
        if row["state"] != "ok":
            point_text = " ".join(f"{key}={row[f'{key}=']}" for key in varied)
            notes.append(f"Job {row['job']} failed ({point_text}): {row['error']}")
    markdown = _aligned([[_escaped(cell) for cell in row] for row in table])
    write_text(folder / "summary.md", "\n\n".join([markdown, *map(_escaped, notes)]) + "\n")
    return "\n".join(["", _aligned(table), *notes, f"Results: {folder}"])


def _point(job: SweepJob) -> dict[str, str]:
    return {key.lstrip("+"): value for key, _, value in (override.partition("=") for override in job.overrides)}


def _result(folder: Path) -> Row:
    made = read_provenance(folder)
    return {key: made[key] for key in SETTING} | json.loads((folder / SCORES).read_bytes())


def _combine(members: list[Row], keys: list[str], metrics: list[str]) -> Row:
    finished = [member for member in members if member["state"] == "ok"]
    row = {f"{key}=": members[0][f"{key}="] for key in keys}
    row |= {"jobs": len(members), "failed": len(members) - len(finished)}
    row |= {key: " ".join(sorted({member[key] for member in finished})) for key in SETTING}
    for name in metrics:
        values = [member[name] for member in finished if member.get(name) is not None]
        row |= {name: fmean(values) if values else None, f"{name}_sd": stdev(values) if len(values) > 1 else None}
    return row


def _write(path: Path, columns: list[str], rows: list[Row]) -> None:
    """A swept key is held as `key=`, apart from a column of the same name, which it replaces."""
    headed = {column.removesuffix("="): column for column in columns}
    headed |= {column.removesuffix("="): column for column in columns if column.endswith("=")}
    write_csv(path, list(headed), ([row.get(column) for column in headed.values()] for row in rows))


def _table(combined: list[Row], keys: list[str], metrics: list[str]) -> list[list[str]]:
    def cell(mean: float | None, spread: float | None) -> str:
        return "" if mean is None else f"{mean:.3f}" + ("" if spread is None else f" ± {spread:.3f}")

    rows = [[*keys, "finished", *metrics]]
    for row in combined:
        scores = (cell(row[name], row[f"{name}_sd"]) for name in metrics)
        rows.append([*(row[f"{key}="] for key in keys), f"{row['jobs'] - row['failed']}/{row['jobs']}", *scores])
    return rows


def _aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = [table[0], ["-" * width for width in widths], *table[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", text)

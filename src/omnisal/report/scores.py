"""The result of `omnisal score` as text, as a spreadsheet and as a page."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from omnisal.errors import UserError
from omnisal.io.files import write_json, write_text
from omnisal.io.sheets import as_csv
from omnisal.measures import sign_of
from omnisal.report.comparison import Comparisons
from omnisal.report.pages import INDEX, Fact, Order, write_page, written_by
from omnisal.report.wording import printable

Result = dict[str, Any]
Table = list[list[str]]
Rows = Mapping[str, Mapping[str, float | None]]

JSON, CSV = "scores.json", "scores.csv"
GENERATOR = "omnisal score"
PARTS = {"against": "against", "prior": "latitude prior", "ceiling": "other observers"}
MOST_NAMED = 12


def heading(result: Result) -> str:
    """What the scores depend on, besides the maps."""
    sources = ["the data set's own maps"] if result["maps_from_files"] else []
    sources += [f"σ = {result['sigma']:g}°"] if result["sigma"] else []
    size = "at {}×{}".format(*result["map_size"]) if result["map_size"] else "at each picture's size"
    split = "all splits" if result["split"] == "all" else f"{result['split']} split"
    return f"{result['protocol']} protocol, {result['data']} data, {split}, {' or '.join(sources)}, {size}"


def number_text(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def picture_table(metrics: Sequence[str], images: Rows) -> Table:
    rows = [[printable(label), *map(number_text, scores.values())] for label, scores in images.items()]
    return [["picture", *metrics], *rows]


def summary_table(result: Result) -> Table:
    table = [["", *result["mean"]]]

    def add(label: str, part: Result, with_missing: bool = True) -> None:
        table.append([f"{label} ({part['pictures']})", *map(number_text, part["mean"].values())])
        spans = ("-" if span is None else "{:.3f}..{:.3f}".format(*span) for span in part["intervals"].values())
        table.append([f"  {result['confidence']:.0%} interval", *spans])
        if with_missing and any(part["missing"].values()):
            table.append(["  missing", *map(str, part["missing"].values())])
        for split, own in (part.get("splits") or {}).items():
            table.append([f"  {split} ({own['pictures']})", *map(number_text, own["mean"].values())])

    add("mean", result)
    for key, label in PARTS.items():
        if result[key]:
            add(label, result[key], with_missing=key == "against")
    if difference := result["difference"]:
        add("paired difference", difference)
        tallies = zip(difference["better"].values(), difference["worse"].values(), strict=True)
        table.append(["  better : worse", *(f"{better} : {worse}" for better, worse in tallies)])
        table.append(["  p", *("-" if p is None else f"{p:.2g}" for p in difference["p_value"].values())])
    return table


def remarks(result: Result, most: int | None = None) -> list[str]:
    """What was left out, with at most `most` names in a line."""
    named = {}
    for model in filter(None, (result, result["against"])):
        named[f"Maps in {model['predictions']} without a picture"] = model["unpaired"]["maps"]
        named[f"Pictures without a map in {model['predictions']}"] = model["unpaired"]["pictures"]
    lines = []
    for label, names in (named | result["notes"]).items():
        if names:
            rest = f" and {len(names) - most} more" if most and len(names) > most else ""
            lines.append(f"{label}: {', '.join(names[:most])}{rest}")
    if against := result["against"]:
        lines.append(f"The difference is {result['predictions']} minus {against['predictions']}.")
    return list(map(printable, lines))


def failures(result: Result) -> list[str]:
    return result["failed"] + (result["against"]["failed"] if result["against"] else [])


def as_text(result: Result) -> str:
    pictures, summary = picture_table(list(result["mean"]), result["images"]), summary_table(result)
    widths = [max(map(len, column)) for column in zip(*pictures, *summary, strict=True)]

    def line(row: list[str]) -> str:
        return "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])

    return "\n".join([heading(result), "", *map(line, pictures), "", *map(line, summary), *remarks(result, MOST_NAMED)])


def check_output(out: Path) -> None:
    index = out / INDEX
    if not (index.exists() and written_by(index, GENERATOR)):
        for file in (index, out / JSON, out / CSV):
            if file.exists():
                raise UserError(f"{file}: not written by {GENERATOR}, and would be overwritten; choose another folder")
    if (out / CSV).exists() and not _sheet_is_unedited(out):
        raise UserError(f"{out / CSV}: no longer matches {JSON}, and would be overwritten; rename or delete it")
    out.mkdir(parents=True, exist_ok=True)


def _sheet_is_unedited(out: Path) -> bool:
    try:
        written = _sheet(json.loads((out / JSON).read_bytes()))
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return False
    return (out / CSV).read_bytes().splitlines() == written.encode(errors="backslashreplace").splitlines()


def write_scores(comparisons: Comparisons, result: Result) -> None:
    out = comparisons.out
    check_output(out)
    # Left beside a newer JSON file by an interruption, it would look edited.
    (out / CSV).unlink(missing_ok=True)
    # The page comes first, because it marks the other two as ours.
    write_scores_page(
        comparisons,
        GENERATOR,
        result["predictions"],
        heading(result),
        summary_table(result),
        result["images"],
        differences=result["difference"] and result["difference"]["images"],
        links={"CSV": CSV, "JSON": JSON},
        remarks=remarks(result),
        failures=failures(result),
    )
    write_json(out / JSON, result)
    write_text(out / CSV, _sheet(result))


def write_scores_page(
    comparisons: Comparisons,
    generator: str,
    model: str,
    method: str,
    means: Table,
    images: Rows,
    *,
    links: Mapping[str, str],
    differences: Rows | None = None,
    remarks: Sequence[str] = (),
    failures: Sequence[str] = (),
) -> None:
    """`images` and `differences` from another model hold each picture's scores, by its name in `comparisons`."""
    metrics = means[0][1:]
    groups = {"": images} | ({"Δ ": differences} if differences else {})

    def facts(picture: str) -> list[Fact]:
        scores = {mark + name: value for mark, rows in groups.items() for name, value in rows.get(picture, {}).items()}
        return [Fact(name, value, number_text(value)) for name, value in scores.items()]

    orders = [
        Order(f"{mark}{name}, {end} first", mark + name, falling=(sign_of(name) > 0) == (end == "best"))
        for mark in groups
        for name in metrics
        for end in ("worst", "best")
    ]
    write_page(
        comparisons.out / INDEX,
        "scores.html",
        generator,
        f"Scores of {model}",
        [replace(card, facts=facts(picture)) for picture, card in comparisons.cards.items()],
        orders,
        heading=method,
        means=means,
        pictures=picture_table(metrics, images),
        links=links,
        remarks=remarks,
        failures=failures,
    )
    comparisons.remove_unused()


def _sheet(result: Result) -> str:
    parts = {"": result} | {f"{key}_": result[key] for key in PARTS if result[key]}
    columns = [(prefix, name) for prefix in parts for name in result["mean"]]
    context = ["protocol", "data", "split", "sigma"]
    rows = []
    for label in result["images"]:
        scores = (parts[prefix]["images"].get(label, {}).get(name) for prefix, name in columns)
        rows.append([label, *scores, *(result[key] for key in context)])
    return as_csv(["image", *(prefix + name for prefix, name in columns), *context], rows)

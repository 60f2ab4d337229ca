"""The plots of a reproduced table, with the numbers behind them."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from omnisal.io.sheets import read_csv, write_csv
from omnisal.measures import LABELS
from omnisal.report.plots import panels, plot_lines, plot_weightings
from omnisal.runs.reproduce.results import PRIOR, RowResult
from omnisal.runs.reproduce.tables import Report

Charts = dict[str, dict[str, tuple[list[Any], list[float]]]]


def draw(report: Report, folder: Path) -> None:
    scored = [each for each in report.results if each.images and each.row.label != PRIOR]
    data = ", ".join(dict.fromkeys(each.provenance["data"] for each in scored)) or "no"
    title = f"{report.table.title} ({report.scale} scale, {data} data)"
    _scores(report, folder / "table.png", title)
    if not scored:
        return
    if report.table.plot == "weights" and (grid := scored[0].folders[0] / "weights.csv").exists():
        rows = read_csv(grid)
        write_csv(folder / "weights.csv", list(rows[0]), ([float(v or "nan") for v in row.values()] for row in rows))
        plot_weightings(folder / "weights.png", title, rows)
    elif report.table.plot == "losses":
        _curves(folder / "curves", title, _losses(scored), "epoch", 2)
    elif report.table.plot == "images":
        _curves(folder / "images", title, _images(scored, report.table.metrics), "image", 3)
    elif report.table.plot == "elevations":
        _curves(folder / "elevations", title, _elevations(scored), "elevation", 1)


def _scores(report: Report, path: Path, title: str) -> None:
    """A panel for each metric: reproduced means with their intervals, beside the published values."""
    results, metrics, grouped = report.results, report.table.metrics, len(report.table.groups) > 1
    labels = [f"{each.group.name}: " * grouped + each.row.label for each in results]
    with panels(path, title, len(metrics), len(metrics), (3.2, 0.8 + 0.26 * len(results))) as axes:
        for panel, metric in zip(axes, metrics, strict=True):
            values = [estimates[metric] for estimates in report.estimates]
            lows, highs = np.array([value.interval or [np.nan] * 2 for value in values]).T
            published = np.array([each.published(report.table, metric) for each in results], float)
            panel.hlines(range(len(results)), lows, highs)
            panel.plot(np.array([value.mean for value in values], float), range(len(results)), "o", label="reproduced")
            panel.plot(published, range(len(results)), "x", label="published")
            panel.set_yticks(range(len(results)), labels if panel is axes[0] else [""] * len(labels))
            panel.set(title=LABELS[metric], ylim=(len(results) - 0.5, -0.5))
            panel.grid(alpha=0.3)
        panel.figure.legend(*panel.get_legend_handles_labels(), loc="outside lower right", ncols=2)


def _curves(stem: Path, title: str, charts: Charts, across: str, columns: int) -> None:
    rows = (
        [chart, label, x, round(y, 5)]
        for chart, series in charts.items()
        for label, points in series.items()
        for x, y in zip(*points, strict=True)
    )
    write_csv(stem.with_suffix(".csv"), ["chart", "series", across, "value"], rows)
    if charts:
        plot_lines(stem.with_suffix(".png"), title, charts, across, columns)


def _mean_by(lines: list[dict[str, str]], across: str, column: str) -> tuple[list[Any], list[float]]:
    values = defaultdict(list)
    for line in lines:
        if line.get(column):
            values[float(line[across])].append(float(line[column]))
    return sorted(values), [fmean(values[x]) for x in sorted(values)]


def _lines(result: RowResult, name: str) -> list[dict[str, str]]:
    return [line for folder in result.folders for line in read_csv(folder / name)]


def _losses(results: list[RowResult]) -> Charts:
    charts: Charts = {}
    for result in results:
        lines = _lines(result, "history.csv")
        terms = [key.removesuffix("_weight") for line in lines[:1] for key in line if key.endswith("_weight")]
        for name, suffix in {"mean": "", "σ": "_sigma"}.items():
            series = {term.removeprefix("train/"): _mean_by(lines, "epoch", term + suffix) for term in terms}
            charts[f"{result.row.label}: {name}"] = series
    return charts


def _images(results: list[RowResult], metrics: list[str]) -> Charts:
    charts: Charts = defaultdict(dict)
    for result in results:
        for metric in metrics:
            points = result.images, result.scores(metric).mean(0).tolist()
            charts[f"{result.group.name}: {LABELS[metric]}"][result.row.label] = points
    return charts


def _elevations(results: list[RowResult]) -> Charts:
    return {
        "NSS": {each.row.label: _mean_by(_lines(each, "test_elevations.csv"), "elevation", "nss") for each in results}
    }

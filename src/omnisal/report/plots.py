"""Plots, drawn without a screen."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from omnisal.io.files import atomic

Series = Mapping[str, tuple[Sequence[Any], Sequence[float]]]


@contextmanager
def panels(path: Path, title: str, count: int, columns: int, size: tuple[float, float] = (4, 3)) -> Iterator[list[Any]]:
    """Axes to draw on; the figure is saved when the block ends."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    # Without parse_math, a $ in a user's name would start a formula.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((max(6, columns * size[0]), rows * size[1] + 0.4), layout="constrained")
        figure.suptitle(title, wrap=True)
        yield [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        with atomic(path) as temporary, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure.savefig(temporary, dpi=90)


def plot_pictures(path: Path, title: str, pictures: Mapping[str, ArrayLike], columns: int) -> None:
    """RGB pictures, or maps that share one colour scale."""
    arrays = {label: np.asarray(picture) for label, picture in pictures.items()}
    low, high = min(each.min() for each in arrays.values()), max(each.max() for each in arrays.values())
    height, width = next(iter(arrays.values())).shape[:2]
    with panels(path, title, len(arrays), columns, (2.4 * width / height, 2.6)) as axes:
        for panel, (label, array) in zip(axes, arrays.items(), strict=True):
            image = panel.imshow(array, vmin=low, vmax=high)
            panel.set(title=label, xticks=[], yticks=[])
        if array.ndim == 2:
            panel.figure.colorbar(image, ax=axes)


def plot_lines(path: Path, title: str, charts: Mapping[str, Series], x_label: str, columns: int = 3) -> None:
    """A panel for each chart, with a line for each of its series."""
    legend: list[str] = []
    with panels(path, title, len(charts), columns) as axes:
        for panel, (name, series) in zip(axes, charts.items(), strict=True):
            for label, (x, y) in series.items():
                panel.plot(x, y, ".-", label=label)
            panel.set(title=name, xlabel=x_label)
            panel.grid(alpha=0.3)
            if list(series) != legend:
                legend = list(series)
                panel.legend(fontsize=7)


def plot_weightings(path: Path, title: str, rows: Sequence[Mapping[str, str]]) -> None:
    """Each metric over the first two weights, from the rows of a fusion's `weights.csv`; the choice is ringed."""
    alpha, beta, ranks = ([float(row[key]) for row in rows] for key in ("weight_0", "weight_1", "rank_sum"))
    metrics = [key for key in rows[0] if not key.startswith(("weight_", "rank_sum"))]
    chosen = int(np.argmin(ranks))
    with panels(path, title, len(metrics), 4) as axes:
        for panel, metric in zip(axes, metrics, strict=True):
            dots = panel.scatter(alpha, beta, 170, [float(row[metric] or "nan") for row in rows], marker="s")
            panel.scatter(alpha[chosen], beta[chosen], 300, facecolors="none", edgecolors="red")
            panel.set(title=metric, xlabel="α", ylabel="β")
            panel.figure.colorbar(dots)

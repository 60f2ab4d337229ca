"""A reproduced table as CSV, Markdown and LaTeX."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import rankdata

from omnisal.io.files import write_text
from omnisal.io.sheets import write_csv
from omnisal.measures import LABELS, sign_of
from omnisal.metrics.statistics import Estimate
from omnisal.report.wording import counted
from omnisal.runs.reproduce.definitions import Table
from omnisal.runs.reproduce.results import (
    HELD,
    NOISE,
    PRIOR,
    REVERSED,
    Comparison,
    RowResult,
    check_claim,
    published_order,
)
from omnisal.runs.results import truth_of

LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"°": r"$^\circ$", "−": "$-$", "·": r"$\cdot$", "α": r"$\alpha$", "β": r"$\beta$", "σ": r"$\sigma$"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)
LEGEND = (
    "Each reproduced value is the mean over test pictures and seeds, with its 95% bootstrap interval over both. "
    "Two rows differ within noise when the interval of their paired difference includes 0."
)


@dataclass
class Report:
    table: Table
    results: list[RowResult]
    scale: str
    overrides: str

    def __post_init__(self) -> None:
        self.estimates = [{metric: each.estimate(metric) for metric in self.table.metrics} for each in self.results]
        self.order = published_order(self.table, self.results)
        self.claims = [(claim.text, check_claim(self.table, claim, self.results)) for claim in self.table.claims]

    def write(self, folder: Path) -> None:
        records = [self._record(index) for index in range(len(self.results))]
        write_csv(folder / "table.csv", list(records[0]), (list(record.values()) for record in records))
        write_csv(
            folder / "comparisons.csv",
            ["claim", "group", "metric", "better", "than", "gain", "gain_low", "gain_high", "verdict"],
            (
                [each.claim, each.group, each.metric, each.better, each.than, *_numbers(each.gain), each.verdict]
                for each in [*(one for _, found in self.claims for one in found), *self.order]
            ),
        )
        write_text(folder / "table.md", self._markdown())
        write_text(folder / "table.tex", self._latex())

    def _record(self, index: int) -> dict[str, Any]:
        result = self.results[index]
        record: dict[str, Any] = {"group": result.group.name, "row": result.row.label}
        for metric, value in self.estimates[index].items():
            record |= dict(zip((metric, f"{metric}_low", f"{metric}_high"), _numbers(value), strict=True))
            record[f"{metric}_published"] = result.published(self.table, metric)
        if self.table.rank_sum:
            record["rank_sum"], record["rank_sum_published"] = self._rank_sums(index)
        record |= {"quoted": result.row.quoted, "note": result.note, "scale": self.scale, "overrides": self.overrides}
        record |= {key: result.provenance.get(key) for key in ("data", "protocol", "sigma")}
        scored = bool(result.images)
        return record | {"pictures": len(result.images) or None, "seeds": len(result.folders) if scored else None}

    def _rank_sums(self, index: int) -> list[float | None]:
        """Among the paper's rows: by the reproduced scores, and by the published ones."""
        ranked = [number for number, each in enumerate(self.results) if each.row.published]
        if index not in ranked:
            return [None, None]
        signs = [-sign_of(metric) for metric in self.table.metrics]
        reproduced = [[value.mean for value in self.estimates[number].values()] for number in ranked]
        both = reproduced, [self.results[number].row.published for number in ranked]
        sums = (rankdata(np.array(scores, float) * signs, axis=0).sum(1)[ranked.index(index)] for scores in both)
        return [None if np.isnan(value) else float(value) for value in sums]

    def _grids(self) -> list[tuple[str, list[list[str]]]]:
        """For each group, a line on how it was measured, and its cells with their headings."""
        grids = []
        for group in self.table.groups:
            members = [index for index, each in enumerate(self.results) if each.group is group]
            beside = any(self.results[index].row.published for index in members)
            names = [LABELS[metric] for metric in self.table.metrics] + ["R"] * self.table.rank_sum
            cells = [["", *(text for name in names for text in [name, "published"][: 1 + beside]), "note"]]
            for index in members:
                result = self.results[index]
                pairs = [
                    (_with_interval(value), _plain(result.published(self.table, metric)))
                    for metric, value in self.estimates[index].items()
                ]
                if self.table.rank_sum:
                    pairs.append((_plain(self._rank_sums(index)[0]), _plain(self._rank_sums(index)[1])))
                cells.append([result.row.label, *(text for pair in pairs for text in pair[: 1 + beside]), result.note])
            grids.append((self._setting(group.name, [self.results[index] for index in members]), cells))
        return grids

    def _setting(self, name: str, results: list[RowResult]) -> str:
        scored = [each for each in results if each.images and each.row.label != PRIOR]
        if not scored:
            return f"{name}: not run, at {self.scale} scale."
        made, seeds = scored[0].provenance, max(len(each.folders) for each in scored)
        return (
            f"{name}: reproduced at {self.scale} scale on {len(scored[0].images)} test pictures of "
            f"{made['data']} data, {made['protocol']} protocol, {truth_of(made)}, {counted(seeds, 'seed')}"
            f"{f', with the overrides {self.overrides}' if self.overrides else ''}."
        )

    def _verdicts(self) -> list[list[str]]:
        """For each claim, and for the published order in each metric: how its comparisons came out."""
        orders = [
            (
                f"The published order of the rows in {LABELS[metric]}",
                [each for each in self.order if each.metric == metric],
            )
            for metric in self.table.metrics
        ]
        lines = [["claim", "outcome", HELD, NOISE, REVERSED]]
        for text, found in [*self.claims, *orders]:
            if found:
                counts = Counter(each.verdict for each in found)
                lines.append([text, _outcome(found), *(str(counts[verdict]) for verdict in (HELD, NOISE, REVERSED))])
        return lines

    def _markdown(self) -> str:
        blocks = [f"# {self.table.title}", self.table.note]
        for setting, cells in self._grids():
            blocks += [setting, _markdown_table(cells)]
        if len(verdicts := self._verdicts()) > 1:
            blocks += ["Did the paper's ordering hold? Counts are of paired comparisons.", _markdown_table(verdicts)]
        return "\n\n".join(filter(None, [*blocks, LEGEND])) + "\n"

    def _latex(self) -> str:
        lines = []
        for setting, cells in self._grids():
            rows = [" & ".join("{" + text.translate(LATEX) + "}" for text in row) + r" \\" for row in cells]
            lines += [
                r"\begin{table*}",
                r"\caption{" + f"{self.table.title}. {setting}".translate(LATEX) + "}",
                r"\begin{tabular}{l" + "r" * (len(cells[0]) - 2) + "l}",
                *(rows[0], r"\hline", *rows[1:]),
                r"\end{tabular}",
                r"\end{table*}",
            ]
        return "\n".join(lines) + "\n"


def _outcome(found: list[Comparison]) -> str:
    verdicts = {each.verdict for each in found}
    if REVERSED in verdicts:
        return "mixed" if HELD in verdicts else "did not hold"
    return "held in part" if len(verdicts) > 1 else verdicts.pop()


def _numbers(value: Estimate) -> list[float | None]:
    return [None if number is None else round(number, 5) for number in (value.mean, *(value.interval or (None, None)))]


def _plain(value: float | None) -> str:
    return "" if value is None else f"{value:g}"


def _with_interval(value: Estimate) -> str:
    interval = " [{:.3f}, {:.3f}]".format(*value.interval) if value.interval else ""
    return "" if value.mean is None else f"{value.mean:.3f}{interval}"


def _markdown_table(cells: list[list[str]]) -> str:
    rows = [cells[0], ["---"] * len(cells[0]), *cells[1:]]
    escaped = str.maketrans({"|": r"\|", "<": "&lt;"})
    return "\n".join("| " + " | ".join(text.translate(escaped) for text in row) + " |" for row in rows)

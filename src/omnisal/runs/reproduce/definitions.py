"""A table's definition: its rows, the run behind each, and what the paper published."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

from omnisal.errors import UserError

SHARED = "shared"
DataSet = Literal["flat", "salient2017", "salient2018", "vr"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Row(Strict):
    label: str
    run: str | None = None
    """Overrides for `omnisal train`, or for `evaluate` if they name a checkpoint; or `@name` for a shared run."""
    published: list[float | None] | None = None
    quoted: bool = False
    """Another author's result, which is only repeated."""
    note: str = ""


class Group(Strict):
    """Rows that are scored on the same pictures."""

    name: str
    rows: list[Row]
    data: DataSet = "salient2018"
    trained_on: DataSet | None = None
    """The data of the runs that the rows build on, where it is not `data`."""
    stand_in: bool = True
    """Whether `data.root` may stand in for the 2017 edition."""
    impossible: str = ""


class Claim(Strict):
    text: str
    better: str
    than: list[str]
    metrics: list[str] = []


class Table(Strict):
    name: str
    title: str
    metrics: list[str]
    groups: list[Group]
    protocol: str
    """The paper's, which is used at paper scale."""
    runs: dict[str, str]
    claims: list[Claim] = []
    plot: Literal["losses", "weights", "images", "elevations"] | None = None
    rank_sum: bool = False
    note: str = ""


def table_names() -> list[str]:
    papers = [paper for paper in files("omnisal.experiments").iterdir() if (paper / f"{SHARED}.yaml").is_file()]
    names = [
        f"{paper.name}/{file.name[:-5]}" for paper in papers for file in paper.iterdir() if file.name.endswith(".yaml")
    ]
    return sorted((name for name in names if not name.endswith(SHARED)), key=_paper_order)


def _paper_order(name: str) -> tuple[str, bool, int]:
    paper, _, table = name.partition("/")
    return paper, table.startswith("fig"), int(re.sub(r"\D", "", table) or 0)


def read_table(name: str) -> Table:
    paper, _, table = name.partition("/")
    shared, own = (
        yaml.safe_load((files("omnisal.experiments") / paper / f"{stem}.yaml").read_bytes()) for stem in (SHARED, table)
    )
    return Table(name=name, **shared, **own)


def choose_tables(asked: Sequence[str]) -> list[Table]:
    """By name, by paper, or `all`."""
    known, chosen = table_names(), []
    for word in asked:
        matches = [name for name in known if word in ("all", name, name.partition("/")[0])]
        if not matches:
            raise UserError(f"{word}: no such table; omnisal reproduce --list names them")
        chosen += matches
    return [read_table(name) for name in dict.fromkeys(chosen)]

"""From the rows of tables to the jobs behind them, each once and after those that it builds on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from omegaconf import DictConfig, OmegaConf

from omnisal.errors import UserError
from omnisal.runs.config import Parts, check_settings, compose_config, resolve
from omnisal.runs.job import quoted
from omnisal.runs.reproduce.definitions import DataSet, Group, Row, Table
from omnisal.runs.schema import RunSettings, TrainSettings, settings_for

REFERENCE = re.compile(r"@(\w+)")
DEFAULT_SEEDS = {"smoke": [0], "cpu": [0, 1], "paper": [0]}
DATA_KEYS = {"flat": "sets.flat", "salient2017": "sets.salient2017", "salient2018": "data.root", "vr": "sets.vr"}
# Rows that set these keep their own value, and their labels stay true.
ROWS_MAY_KEEP = {"trainer.max_epochs", "test_views.step", "fresh_last_layers"}
TRAINING_ONLY = TrainSettings.model_fields.keys() - RunSettings.model_fields.keys()
DATA_NAMES = {
    "flat": "OSIE or SALICON, for pretraining",
    "salient2017": "Salient360! 2017",
    "salient2018": "Salient360! 2018",
    "vr": "Saliency in VR",
}


class Absent(Exception):
    """A row cannot be run; the message is the reason."""


@dataclass(frozen=True)
class Job:
    command: str
    overrides: tuple[str, ...]
    """`@name` in the table's own overrides, the last `own` of them, stands for the model of that upstream job."""
    own: int
    upstream: tuple[tuple[str, "Job"], ...]

    def bound(self, models: Mapping[str, str]) -> list[str]:
        """The overrides, with a path in place of each reference."""
        given, own = self.overrides[: -self.own], self.overrides[-self.own :]
        return [*given, *(REFERENCE.sub(lambda match: quoted(models[match[1]]), each) for each in own)]

    def __str__(self) -> str:
        return " ".join([self.command, *self.overrides[-self.own :]])


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


_composed = cache(compose_config)


@dataclass
class Plan:
    """The user's overrides, and the jobs that they lead to."""

    given: Sequence[str]
    jobs: dict[str, Job] = field(default_factory=dict)
    """In an order in which they can run, by what they would compute."""

    def __post_init__(self) -> None:
        values = {_key(each): each.partition("=")[2] for each in self.given}
        self.scale = values.get("scale", "cpu")
        if self.scale not in DEFAULT_SEEDS:
            raise UserError(f"scale must be smoke, cpu or paper, not {self.scale}")
        self.roots = {name: _unquoted(values[key]) for name, key in DATA_KEYS.items() if key in values}
        self.root_keys = {DATA_KEYS[name]: root for name, root in self.roots.items()}
        self.seeds = _seeds(values.get("seeds", values.get("seed"))) or DEFAULT_SEEDS[self.scale]
        self.passed = [each for each in self.given if _key(each) not in (*DATA_KEYS.values(), "seeds", "seed")]
        self._planned: dict[tuple[str | int, ...], Job] = {}
        self.unused = {_key(each) for each in self.passed} - {"scale"}

    @property
    def changes(self) -> list[str]:
        """The overrides that make the runs differ from their scale's."""
        return [each for each in self.passed if not _key(each).startswith(("scale", "logger", "trainer.enable_"))]

    def row_jobs(self, table: Table, group: Group, row: Row) -> list[Job]:
        """One job for each seed; a run that fixes its seed gives one."""
        if group.impossible or row.run is None:
            raise Absent(group.impossible)
        if not group.stand_in and group.data not in self.roots and self.scale != "smoke":
            raise _needs(group.data)
        planned = dict(self.jobs)
        try:
            jobs = [self._job(table, row.run, group.data, group.trained_on or group.data, seed) for seed in self.seeds]
        except Absent:
            self.jobs = planned
            raise
        return list(dict.fromkeys(jobs))

    def _job(self, table: Table, run: str, data: DataSet, upstream_data: DataSet, seed: int) -> Job:
        if shared := REFERENCE.fullmatch(run):
            run = table.runs[shared[1]]
        request = table.name.partition("/")[0], run, data, upstream_data, seed
        if self._planned.get(request) not in self.jobs.values():
            self._planned[request] = self._new_job(table, run, data, upstream_data, seed)
        return self._planned[request]

    def _new_job(self, table: Table, run: str, data: DataSet, upstream_data: DataSet, seed: int) -> Job:
        own = run.split()
        keys = {_key(each) for each in own}
        own += [f"seed={seed}"] * ("seed" not in keys)
        command = "evaluate" if "checkpoint" in keys else "train"
        base = _composed(command, (f"scale={self.scale}", *(each for each in own if _key(each) != "seed")))
        flat = "flat" in base.data._target_
        passed = [each for each in self.passed if _key(each) not in keys and _applies(each, base, flat)]
        if varied := keys & set(map(_key, self.passed)) - ROWS_MAY_KEEP:
            raise UserError(f"{min(varied)}: the rows of {table.name} depend on this key, so it cannot be overridden")
        self.unused -= {_key(each) for each in passed} | keys
        if self.scale == "paper" and not flat and "protocol" not in map(_key, passed):
            passed.append(f"protocol={table.protocol}")
        passed += self._root("flat" if flat else data)
        upstream = tuple(
            (name, self._job(table, f"@{name}", upstream_data, upstream_data, seed)) for name in REFERENCE.findall(run)
        )
        job = Job(command, (*passed, *own), len(own), upstream)
        # Spellings of one config are one job.
        numbers = {name: str(list(self.jobs.values()).index(each)) for name, each in upstream}
        config = config_of(job, numbers)
        _check(config)
        return self.jobs.setdefault(repr(config), job)

    def _root(self, data: DataSet) -> list[str]:
        root = self.roots.get(data) or (self.roots.get("salient2018") if data == "salient2017" else None)
        if root is None and self.scale != "smoke":
            raise _needs("salient2018" if data == "salient2017" else data)
        return [f"data.root={quoted(root)}"] if root else []


def config_of(job: Job, models: Mapping[str, str]) -> dict[str, Any]:
    return resolve(_composed(job.command, tuple(job.bound(models))))


def _check(config: dict[str, Any]) -> None:
    """What can be refused without data or a net, so that no job runs before a mistake shows."""
    check_settings(settings_for(config), config)
    for key in config.keys() & {"loss", "optim"}:
        Parts(config).get(key)


def _applies(override: str, config: DictConfig, flat: bool) -> bool:
    """An override goes to the jobs that have its key. `data.*` means the panoramas."""
    key = _key(override)
    if (flat and key.startswith("data.")) or ("fusion" in config and key in TRAINING_ONLY):
        return False
    section, _, name = key.rpartition(".")
    node = OmegaConf.select(config, section) if section else config
    return isinstance(node, DictConfig) and (name in list(node) or (override.startswith("+") and bool(section)))


def _needs(data: DataSet) -> Absent:
    return Absent(f"needs {DATA_NAMES[data]}: set {DATA_KEYS[data]}=DIR")


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _seeds(text: str | None) -> list[int]:
    if text is None:
        return []
    if not re.fullmatch(r"\[?\d+(, ?\d+)*\]?", text):
        raise UserError(f"seeds must be a list of whole numbers, such as [0,1,2], not {text}")
    return list(dict.fromkeys(map(int, re.findall(r"\d+", text))))

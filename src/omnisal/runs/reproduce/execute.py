"""Running planned jobs, or finding that they have been run."""

import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from omnisal.errors import UserError
from omnisal.runs.assemble import make_data
from omnisal.runs.config import Parts
from omnisal.runs.evaluate import evaluate
from omnisal.runs.folder import MODEL, data_digest, finished_scores, identity
from omnisal.runs.job import run_here, run_in_process
from omnisal.runs.reproduce.plan import Job, config_of
from omnisal.runs.train import train


@dataclass
class Outcome:
    folder: Path | None = None
    error: str = ""
    reused: bool = False


@dataclass
class Runner:
    """Keeps runs in `store`, each in a folder named after all that its result depends on."""

    store: Path
    outcomes: dict[Job, Outcome] = field(default_factory=dict)
    _digests: dict[str, str] = field(default_factory=dict)

    def run(self, job: Job) -> Outcome:
        """Run a job whose upstream jobs have been through here."""
        try:
            outcome = self._run(job)
        except UserError as error:
            outcome = Outcome(error=str(error))
        self.outcomes[job] = outcome
        return outcome

    def _run(self, job: Job) -> Outcome:
        models = {}
        for name, upstream in job.upstream:
            before = self.outcomes[upstream]
            if before.error or before.folder is None:
                return Outcome(error=before.error)
            models[name] = before.folder / MODEL
        paths = {name: str(file) for name, file in models.items()}
        config = config_of(job, paths)
        digest = identity(config, self._data_digest(config), list(models.values()))
        kind = next((each.split("=")[1] for each in job.overrides if each.startswith("experiment=")), job.command)
        folder = self.store / f"{kind.replace('/', '-')}-{digest[:12]}"
        self.store.mkdir(parents=True, exist_ok=True)
        # Several commands may share a store: the second to reach a job waits, and then reuses it.
        with FileLock(self.store / f".{folder.name}.lock"):
            if finished_scores(folder) is not None:
                return Outcome(folder, reused=True)
            if (config["trainer"]["devices"], config["trainer"]["num_nodes"]) == (1, 1):
                status = run_here(partial(train if job.command == "train" else evaluate, config, folder), folder)
            else:
                status = run_in_process(job.command, job.bound(paths), folder)
        return Outcome(folder, "" if status.ok else f"{status.error} (see {folder.name})")

    def _data_digest(self, config: dict[str, Any]) -> str:
        key = json.dumps(config["data"], sort_keys=True)
        if key not in self._digests:
            self._digests[key] = data_digest(make_data(Parts({"data": config["data"]})))
        return self._digests[key]

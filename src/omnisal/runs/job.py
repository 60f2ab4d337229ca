"""One job of many: it leaves a status and, if it fails, a traceback in its folder, and stops no other job."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from hydra.core.override_parser.types import Quote, QuotedString

from omnisal.errors import UserError, one_line
from omnisal.io.files import write_json, write_text
from omnisal.runs.ranks import is_first_rank

STATUS = "status.json"
TRACEBACK = "traceback.txt"


@dataclass(frozen=True)
class Status:
    """`error` is one line. A job that was interrupted stays `running`."""

    state: Literal["running", "ok", "failed"]
    error: str | None = None

    @property
    def ok(self) -> bool:
        return self.state == "ok"


def read_status(folder: Path) -> Status | None:
    return Status(**json.loads((folder / STATUS).read_bytes())) if (folder / STATUS).is_file() else None


def quoted(text: object) -> str:
    """As the value of an override."""
    return QuotedString(str(text), Quote.single).with_quotes()


def run_here(work: Callable[[], object], folder: Path) -> Status:
    """Do single-device work in this process."""

    def attempt() -> str | None:
        try:
            work()
        except Exception as error:
            return _failed(error, folder)
        return None

    return _recorded(attempt, folder)


def record_failure(error: Exception, folder: Path) -> Status:
    """For a job that could not be started, or that died without a word."""
    return _recorded(lambda: _failed(error, folder), folder)


def _failed(error: Exception, folder: Path) -> str:
    write_text(folder / TRACEBACK, _report(error))
    return _headline(error)


def run_in_process(
    command: str, overrides: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None
) -> Status:
    """Run `omnisal train` or `evaluate` as a single run in a fresh process, whose command line other ranks replay.

    `overrides` may begin with Hydra's flags, such as `--config-dir=DIR`. `environment` adds variables.
    """
    variables = {**os.environ, **(environment or {})}
    arguments = [str(folder), command, *overrides, "hydra.mode=RUN", f"hydra.run.dir={quoted(folder)}"]

    def attempt() -> str | None:
        code = subprocess.run([sys.executable, "-m", __spec__.name, *arguments], env=variables, check=False).returncode
        if not code:
            return None
        _keep_first(folder, f"killed by signal {-code}\n" if code < 0 else f"ended with exit code {code}\n")
        return (folder / TRACEBACK).read_text(encoding="utf-8").partition("\n")[0]

    # Under Slurm every task of a job comes here.
    return _recorded(attempt, folder) if is_first_rank(variables) else _status_of(attempt())


def _status_of(error: str | None) -> Status:
    return Status("ok") if error is None else Status("failed", error)


def _recorded(attempt: Callable[[], str | None], folder: Path) -> Status:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        return Status("failed", f"{folder}: another process is running this job")
    with lock:
        (folder / TRACEBACK).unlink(missing_ok=True)
        write_json(folder / STATUS, asdict(Status("running")))
        status = _status_of(attempt())
        write_json(folder / STATUS, asdict(status))
    return status


def _headline(error: BaseException) -> str:
    return one_line(error) if isinstance(error, UserError) else f"{type(error).__name__}: {one_line(error)}"


def _report(error: BaseException) -> str:
    return f"{_headline(error)}\n\n{''.join(traceback.format_exception(error))}"


def _keep_first(folder: Path, report: str) -> None:
    """The rank that fails first knows the cause; the others only lose their connection."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), (folder / TRACEBACK).open("x", encoding="utf-8", errors="backslashreplace") as file:
        file.write(report)


def _end_with_parent(parent: int) -> None:
    """An orphan would go on writing into a folder that the repeated sweep takes for free."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _be_the_job(folder: Path, command: str, arguments: Sequence[str]) -> None:
    from omnisal.runs.app import run_app

    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if "SUBMITIT_EXECUTOR" in os.environ:
        # Slurm's warning of the time limit is for submitit, in the parent.
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    try:
        run_app(command, arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        _keep_first(folder, _report(error))
        sys.exit(1)


if __name__ == "__main__":
    _be_the_job(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])

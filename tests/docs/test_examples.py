"""Each page's commands and Python snippets run in order, among the stand-ins, with the arguments in `SMALL` added.

These are checked, but not run:

| Command | What is checked | Run by |
|---|---|---|
| sweeps, with any launcher | the launcher and every job compose | tests/runs/test_sweep.py |
| several devices, `logger=online`, a shipped start | the config composes | tests/runs/test_ddp.py, on the CPU |
| `reproduce`, except `--list` | its tables exist, and one row is planned | tests/runs/test_reproduce.py |
| `export`, `import`, `dashboard` | the arguments parse | their own tests |
| `pip`, `make`, `python` | the extras, targets, scripts and modules exist | tests/test_wheel.py, in part |
| a command within a sentence | its subcommand and flags exist | |
"""

import re
import sys
import tomllib
from importlib.util import find_spec

import pytest
from hydra._internal.utils import get_args_parser

from omnisal.cli.main import HYDRA_APPS, parse
from omnisal.runs.config import check_settings, compose_config, resolve
from omnisal.runs.reproduce.plan import Plan
from omnisal.runs.schema import settings_for
from omnisal.runs.sweep import Sweep
from tests.docs.pages import PAGES, blocks, code_spans, commands
from tests.helpers import QUIET, REPOSITORY

SMALL = {
    "train": (*QUIET, "++trainer.limit_train_batches=1", "trainer.max_epochs=1"),
    "evaluate": QUIET,
    "score": ("--size", "32x64"),
    "data synthesize": ("--scenes", "1", "--height", "32"),
}
ONLY_COMPOSED = re.compile(r"trainer\.devices=|logger=online|start_from=(fast|best)$")
ONLY_PARSED = ("export", "import", "dashboard")
EXTENSION = REPOSITORY / "examples/extension"
NO_PROGRAMS = ("csv", "json", "mermaid", "text", "toml", "yaml")


@pytest.fixture(autouse=True)
def _shortened(monkeypatch):
    """Figures would take most of a smoke run's time."""
    for module in ("train", "evaluate", "fuse"):
        monkeypatch.setattr(f"omnisal.runs.{module}.draw_figures", lambda *arguments: None)
    monkeypatch.setattr("omnisal.runs.reproduce.command.reproduce", plan_one_row)


def plan_one_row(tables, out, overrides, dry_run):
    group = next(group for group in tables[0].groups if group.stand_in)
    assert Plan(overrides).row_jobs(tables[0], group, group.rows[0])


@pytest.fixture
def reader(workplace, command, monkeypatch):
    """Does what a reader's shell would with a command's words."""
    installed = []

    def follow(program, *arguments):
        if program == "omnisal":
            run_omnisal(command, [*arguments, *installed * (arguments[0] in HYDRA_APPS)])
        elif (program, *arguments) == ("pip", "install", "./examples/extension"):
            monkeypatch.syspath_prepend(EXTENSION)
            monkeypatch.setattr(sys, "dont_write_bytecode", True)
            installed.append(f"hydra.searchpath=[file://{EXTENSION}/my_lab/conf]")
        else:
            {"pip": check_pip, "make": check_make, "python": check_python}[program](*arguments)

    yield follow
    for name in [name for name in sys.modules if name.startswith("my_lab")]:
        del sys.modules[name]


def run_omnisal(command, arguments):
    name = " ".join(arguments[: 1 + (arguments[0] == "data")])
    if name in HYDRA_APPS:
        if not compose(name, arguments[1:]) or any(map(ONLY_COMPOSED.match, arguments)):
            return
        small = {word.partition("=")[0] for word in SMALL[name]}
        arguments = [word for word in arguments if word.partition("=")[0] not in small]
    elif name in ONLY_PARSED:
        parse(arguments)
        return
    code, _, error = command(*arguments, *SMALL.get(name, ()))
    assert code == 0, error


def compose(app, arguments):
    """At the page's own scale. Gives whether it is a single run."""
    options = get_args_parser().parse_args(arguments)
    sweep = Sweep(app, options)
    is_single = not (options.multirun or sweep.is_set_in_config())
    config = resolve(compose_config(app, options.overrides if is_single else sweep.plan()[1][0].overrides))
    check_settings(settings_for(config), config)
    return is_single


def check_pip(action, *packages):
    extras = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert action == "install"
    for listed in re.findall(r"\[(.*?)\]", " ".join(packages)):
        assert set(listed.split(",")) <= extras.keys()


def check_make(*words):
    makefile = (REPOSITORY / "Makefile").read_text("utf-8")
    for name, assigns, _ in (word.partition("=") for word in words):
        assert (f"$({name})" if assigns else f"\n{name}:") in makefile


def check_python(first, *rest):
    assert find_spec(rest[0]) if first == "-m" else (REPOSITORY / first).is_file()


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore:Detected call of `lr_scheduler.step")  # One batch is only the discriminator's turn.
def test_a_reader_can_follow_the_page(page, reader, variables):
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), variables)
        elif language not in NO_PROGRAMS:
            for words in commands(code):
                reader(*words)


def test_commands_within_sentences_exist(command):
    mentioned = {span for page in PAGES for span in code_spans(page) if span.startswith("omnisal ")}
    helps = {}
    for words in (span.split()[1:] for span in sorted(mentioned)):
        name = tuple(word for word in words[: 1 + (words[0] == "data")] if not word.startswith("-"))
        if name not in helps:
            code, helps[name], _ = command(*name, "--hydra-help" if words[0] in HYDRA_APPS else "--help")
            assert code == 0, words
        assert {word for word in words if word.startswith("-")} <= set(re.findall(r"-[\w-]+", helps[name])), words

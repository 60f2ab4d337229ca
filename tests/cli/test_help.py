import argparse
import re
import shlex

import pytest

from omnisal.cli.main import HYDRA_APPS, make_parser, parse
from omnisal.runs.config import compose_config


def commands(parser, words=()):
    yield words
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, below in action.choices.items():
                yield from commands(below, (*words, name))


@pytest.mark.parametrize("words", list(commands(make_parser())), ids=" ".join)
def test_help_has_an_example_that_the_command_accepts(command, monkeypatch, words):
    monkeypatch.setenv("COLUMNS", "200")
    code, out, _ = command(*words, "--help")
    assert code == 0
    example = shlex.split(re.search(r"[Ee]xample: omnisal (.*)", out)[1])
    assert tuple(example[: len(words)]) == words
    if example[0] in HYDRA_APPS:
        assert compose_config(example[0], example[1:]).data.root == "DIR"
    else:
        assert callable(parse(example).run)

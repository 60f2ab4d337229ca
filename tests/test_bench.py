"""The benchmark's harness, on its smallest rows."""

import subprocess
import sys

from experiments.bench import peers
from experiments.bench.table import race, within
from experiments.bench.timing import Timing
from tests.helpers import REPOSITORY


def test_chosen_rows_reach_the_table_with_outputs_that_agree(tmp_path):
    rows = ["cut/1k-6v-3c", "merge/256", "metrics/128", "gpu/fast"]
    command = [sys.executable, "-m", "experiments.bench", *rows, "--device", "cpu", "--out", tmp_path / "table.md"]
    subprocess.run(command, cwd=REPOSITORY, check=True, timeout=600)
    hardware, *lines = (tmp_path / "table.md").read_text(encoding="utf-8").splitlines()
    assert "no GPU" in hardware
    assert sum("| within " in line for line in lines) == (6 if peers.installed() else 2)
    assert "not measured: no GPU" in lines[-1]


def test_a_line_names_the_fastest_peer_and_marks_what_fails():
    others = {"quick once warm": Timing(9, 3, 0), "quick to start": Timing(4, 4, 0)}
    line = race("Work", Timing(1, 1, 0), others, 4, within(0.1, [1], [[1], [2]])).markdown("row")
    assert "quick once warm: 3 s, 0 MB | 3.0× | ≥ 4×: **missed** | **wrong**" in line

import json
import socket
import struct
from functools import partial

import pytest
from omegaconf import OmegaConf
from wandb.proto.wandb_internal_pb2 import Record

from omnisal.io.sheets import read_csv
from tests.helpers import QUIET
from tests.runs.processes import run

BLOCK, HEADER = 32768, 7


def records(file):
    """A run file is a LevelDB log of wandb's protocol buffers, for which wandb has no reader in Python."""
    content, position, pending = file.read_bytes(), HEADER, b""
    while position + HEADER <= len(content):
        if (left := BLOCK - position % BLOCK) < HEADER:
            position += left
            continue
        _, length, kind = struct.unpack_from("<IHB", content, position)
        pending += content[position + HEADER : position + HEADER + length]
        position += HEADER + length
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


class OfflineRun:
    def __init__(self, folder, index=0):
        self.folder, self.file = folder, sorted(folder.glob("wandb/offline-run-*/*.wandb"))[index]
        self.records = list(records(self.file))
        self.run = self.of("run")[0]
        self.config = {item.key: json.loads(item.value_json) for item in self.run.config.update if item.key != "_wandb"}
        self.logged = {}
        for row in self.of("history"):
            for item in row.item:
                self.logged.setdefault(tuple(item.nested_key) or (item.key,), []).append(json.loads(item.value_json))
        self.keys = {key[0] for key in self.logged}

    def of(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]

    def media(self, key, field):
        (name,) = self.logged[key, field]
        return self.file.parent / "files" / (name[0] if isinstance(name, list) else name)


def train(folder, *overrides, **options):
    return run("train", *QUIET, "logger.wandb=offline", *overrides, f"hydra.run.dir={folder}", **options)


@pytest.fixture(scope="module")
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        yield listening


@pytest.fixture(scope="module")
def runs(scenes, smoke_run, server, tmp_path_factory):
    """Three runs, in an environment that asks wandb to upload to `server`."""
    root = tmp_path_factory.mktemp("wandb")
    variables = {
        "WANDB_MODE": "online",
        "WANDB_BASE_URL": f"http://127.0.0.1:{server.getsockname()[1]}",
        "WANDB_API_KEY": "0" * 40,
        "WANDB_RUN_ID": "shared",
        "WANDB_SWEEP_ID": "other",
        "WANDB_DATA_DIR": str(root / "data"),
        "WANDB_CACHE_DIR": str(root / "cache"),
    }
    experiments = {
        "multi": ("experiment=yamanaka2023/multi", "loss=adaptive", "trainer.max_epochs=2", "logger.artifacts=true"),
        "branch": ("experiment=chao2021/branch", "loss.bce=1", "logger.group=sweep"),
        "fusion": ("experiment=chao2021/fusion", f"fusion.branches={[str(smoke_run)] * 3}", "fusion.steps=2"),
    }
    for name, overrides in experiments.items():
        assert train(root / name, f"data.root={scenes}", *overrides, variables=variables) == 0
    return {name: OfflineRun(root / name) for name in experiments}


def test_each_job_is_one_run_with_its_resolved_config(runs):
    assert len({each.run.run_id for each in runs.values()}) == 3
    for each in runs.values():
        assert each.config == OmegaConf.to_container(OmegaConf.load(each.folder / "config.yaml"))
        assert [end.exit_code for end in each.of("exit")] == [0]
    assert (runs["branch"].run.run_group, runs["branch"].run.display_name) == ("sweep", "sweep/branch")


def test_nothing_is_uploaded_whatever_the_environment_says(runs, server):
    assert not any(each.run.sweep_id for each in runs.values())
    with pytest.raises(BlockingIOError):
        server.accept()


def test_each_loss_term_has_its_mean_sigma_and_weight(runs):
    history = read_csv(runs["multi"].folder / "history.csv")
    for key in (f"train/{term}{suffix}" for term in ("kld", "cc", "nss") for suffix in ("", "_sigma", "_weight")):
        assert runs["multi"].logged[key,] == pytest.approx([float(row[key]) for row in history])


@pytest.mark.parametrize(
    ("name", "figure"), [("multi", "overlays"), ("multi", "bias"), ("multi", "attention"), ("fusion", "weights")]
)
def test_the_figures_are_those_on_disk(runs, name, figure):
    logged = runs[name].media(f"figures/{figure}", "filenames")
    assert logged.read_bytes() == (runs[name].folder / f"figures/{figure}.png").read_bytes()


@pytest.mark.parametrize(("name", "table"), [("multi", "test_images"), ("fusion", "weights")])
def test_the_tables_are_those_on_disk(runs, name, table):
    logged = json.loads(runs[name].media(f"tables/{table}", "path").read_text())
    column = logged["columns"].index("cc")
    on_disk = read_csv(runs[name].folder / f"{table}.csv")
    assert [row[column] for row in logged["data"]] == [float(row["cc"]) for row in on_disk]


def test_the_model_is_an_artifact_on_request(runs):
    def files(name):
        models = [artifact for artifact in runs[name].of("artifact") if artifact.type == "model"]
        return [entry.path for artifact in models for entry in artifact.manifest.contents]

    assert (files("multi"), files("branch")) == (["model.safetensors"], [])


def test_a_failure_has_exit_code_1_and_the_retry_is_the_same_run(scenes, tmp_path):
    attempt = partial(train, tmp_path, f"data.root={scenes}")
    (tmp_path / "history.csv").mkdir()
    assert attempt() == 1
    failed = OfflineRun(tmp_path)
    (tmp_path / "history.csv").rmdir()
    assert attempt() == 0
    retried = OfflineRun(tmp_path, -1)
    assert [each.of("exit")[0].exit_code for each in (failed, retried)] == [1, 0]
    assert failed.run.run_id == retried.run.run_id


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)


def test_the_dashboard_shows_only_what_runs_log(runs, tmp_path):
    assert run("dashboard", "--out", tmp_path / "workspace.json") == 0
    sections = json.loads((tmp_path / "workspace.json").read_text())["section"]["panelBankConfig"]["sections"]
    logged = set().union(*(each.keys for each in runs.values()))
    for panel in (panel for section in sections for panel in section["panels"]):
        config, keys = panel["config"], []
        keys += [*config.get("metrics", []), *config.get("mediaKeys", []), *filter(None, [config.get("xAxis")])]
        keys += [node["inputs"]["key"]["val"] for node in nodes(config) if node.get("name") == "pick"]
        for source, _, key in (column["accessor"].partition(":") for column in config.get("columns", [])):
            if source == "config":
                assert OmegaConf.select(OmegaConf.create(runs["multi"].config), key.replace(".value", "")) is not None
            else:
                keys.append(key)
        assert keys
        assert set(keys) <= logged

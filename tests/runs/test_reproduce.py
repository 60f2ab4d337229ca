import shutil

import numpy as np
import pytest

from omnisal.io.sheets import read_csv, write_csv
from omnisal.metrics.statistics import estimate_over_runs
from omnisal.runs.reproduce.command import reproduce
from omnisal.runs.reproduce.definitions import Group, Row, choose_tables, read_table, table_names
from omnisal.runs.reproduce.plan import Plan, config_of
from omnisal.runs.reproduce.results import RowResult, published_order
from tests.helpers import QUIET

NAMES = [
    *(f"chao2021/{name}" for name in [*(f"table{n}" for n in range(1, 8)), "fig7", "fig8", "fig10", "fig14"]),
    *(f"yamanaka2023/{name}" for name in [*(f"table{n}" for n in range(2, 6)), "fig9"]),
]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    out = tmp_path_factory.mktemp("tables") / "it's @ a=b, [c]"
    reproduce(choose_tables(["all"]), out, QUIET)
    return out


def runs_in(out):
    return {file.parent: file.stat().st_mtime_ns for file in out.glob("runs/*/metrics.json")}


def test_the_list_names_every_table(command):
    assert [line.split()[0] for line in command("reproduce", "--list")[1].splitlines()] == table_names() == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_each_table_has_its_rows_beside_the_published_ones(everything, name):
    table, rows = read_table(name), read_csv(everything / name / "table.csv")
    defined = [(group, row) for group in table.groups for row in group.rows]
    papers_rows = [row for row in rows if row["row"] != "latitude prior"]
    for (group, row), written in zip(defined, papers_rows, strict=True):
        assert (written["row"], written["scale"]) == (row.label, "smoke")
        for index, metric in enumerate(table.metrics):
            published = written[f"{metric}_published"]
            assert (float(published) if published else None) == (row.published[index] if row.published else None)
            assert bool(written[metric]) == (not row.quoted and not group.impossible)
        assert ("quoted" in written["note"]) == row.quoted
        assert written["data"] == ("" if row.quoted or group.impossible else "synthetic")
    assert all((everything / name / f"table.{suffix}").stat().st_size for suffix in ("md", "tex", "png"))
    if table.plot:
        assert len(list((everything / name).glob("*.png"))) == 2
    assert ("latitude prior" in {row["row"] for row in rows}) == (name != "chao2021/table6")


def test_the_hidden_test_set_is_an_empty_cell_with_its_reason(everything):
    assert "hidden" in read_csv(everything / "chao2021/table6/table.csv")[-1]["note"]


def test_tables_share_their_runs(everything):
    def cc(table, row):
        return next(each["cc"] for each in read_csv(everything / table / "table.csv") if each["row"] == row)

    assert cc("chao2021/table3", "FoV90+120+360") == cc("chao2021/table4", "MV-SalGAN360")
    assert cc("chao2021/table3", "FoV90") == cc("chao2021/table2", "30°") != cc("chao2021/table2", "90°")
    assert len(list(everything.glob("runs/pretrain-*"))) == 1


def test_a_run_is_reused_only_while_its_config_data_and_start_are_the_same(command, own_scenes, tmp_path):
    out, data = tmp_path / "out", f"data.root={own_scenes}"

    def new_runs(*overrides):
        before = runs_in(out)
        assert command("reproduce", "chao2021/table7", "--out", out, *QUIET, *overrides)[0] == 0
        assert before.items() <= runs_in(out).items()
        return sorted({folder.name.rpartition("-")[0] for folder in runs_in(out).keys() - before.keys()})

    assert "pretrain" in new_runs(data)
    assert new_runs(f"data.root={shutil.copytree(own_scenes, tmp_path / 'moved')}", "logger.project=other") == []
    assert new_runs(data, "fusion.steps=2") == ["chao2021-fusion", "chao2021-salgan360", "evaluate"]
    with (own_scenes / "HE/Scanpaths/L/HEscanpath_1.txt").open("a") as gaze:
        gaze.write("0,0.5,0.5,0\n")
    again = new_runs(data)
    assert "chao2021-branch" in again
    assert "pretrain" not in again


def test_a_failed_job_empties_its_cells_and_no_others(command, everything, tmp_path):
    shutil.copytree(everything / "runs", tmp_path / "runs")
    code, _, error = command("reproduce", "chao2021/table4", "--out", tmp_path, *QUIET, "pipeline.width=0")
    rows = read_csv(tmp_path / "chao2021/table4/table.csv")
    assert (code, error.count("\n")) == (1, 1)
    assert [bool(row["cc"]) for row in rows] == [False, True, True]
    assert "pipeline.width" in rows[0]["note"]
    assert "pipeline.width=0" in rows[1]["overrides"]


def test_settings_for_training_are_kept_from_a_fusion(command):
    assert command("reproduce", "chao2021/table4", "--dry-run", "scale=smoke", "select=kld", "compile=true")[0] == 0


def test_absent_data_is_an_empty_cell_with_its_reason(command, scenes, tmp_path):
    assert command("reproduce", "yamanaka2023/table3", "--out", tmp_path, f"data.root={scenes}")[0] == 0
    for row in read_csv(tmp_path / "yamanaka2023/table3/table.csv"):
        assert (row["cc"], "sets.flat=DIR" in row["note"]) == ("", True)


def test_a_dry_run_lists_jobs_after_those_that_they_need(command, tmp_path):
    code, out, _ = command("reproduce", "chao2021/table4", "--out", tmp_path, "--dry-run", "scale=smoke", "seeds=[3,4]")
    lines = out.splitlines()
    assert (code, len(lines), list(tmp_path.iterdir())) == (0, 2 + 2 * 5, [])
    assert "experiment=pretrain" in lines[0]
    assert lines[-1].endswith("seed=4, @fov90 is job 9, @fov120 is job 10, @fov360 is job 11")


def test_paper_scale_scores_by_the_papers_protocol():
    plan, table = Plan(["scale=paper", "data.root=a", "sets.flat=b"]), read_table("yamanaka2023/table3")
    (job,) = plan.row_jobs(table, table.groups[0], table.groups[0].rows[-1])
    config = config_of(job, {"densesal": "c"})
    assert (config["protocol"], config["views"]["size"], config["net"]["backbone"]) == (
        "odisal",
        500,
        "densenet161.tv_in1k",
    )


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("chao2021/table9", "table9"),
        ("chao2021/table3 scale=smoke optim.rl=1", "optim.rl"),
        ("all seeds=a", "seeds"),
        ("yamanaka2023/fig9 scale=smoke bias=single", "bias"),
        ("chao2021/table4 scale=smoke loss.kld=abc --dry-run", "loss.kld"),
        ("chao2021/table4 scale=smoke net.pretrained=${nope}", "net.pretrained"),
        ("", "TABLE"),
    ],
)
def test_a_bad_request_gets_one_line(command, tmp_path, words, named):
    code, _, error = command("reproduce", "--out", tmp_path, *words.split())
    assert (code, error.count("\n"), named in error) == (1, 1, True)


def test_the_published_order_is_judged_by_paired_differences(tmp_path):
    hardness = np.linspace(0, 1, 8)
    reproduced = {
        "best": hardness + 0.01,
        "worse": hardness,
        "worst": hardness + 0.05,
        "noisy": hardness + [0.3, -0.3] * 4,
    }
    group, results = Group(name="g", rows=[]), []
    for published, (label, scores) in enumerate(reproduced.items()):
        write_csv(tmp_path / label / "test_images.csv", ["image", "kld"], enumerate(-scores))
        (tmp_path / label / "provenance.json").write_text("{}")
        results.append(RowResult(group, Row(label=label, published=[published]), [tmp_path / label]))
    table = read_table("chao2021/table4").model_copy(update={"metrics": ["kld"]})
    verdicts = {each.than: each.verdict for each in published_order(table, results) if each.better == "best"}
    assert verdicts == {"worse": "held", "worst": "reversed", "noisy": "within noise"}


def test_intervals_widen_with_the_spread_between_seeds():
    pictures = np.random.default_rng(0).normal(0, 1, 400)
    alike, apart = (estimate_over_runs(pictures + np.array([[-gap], [gap]])).interval for gap in (0, 1))
    assert alike[1] - alike[0] == pytest.approx(2 * 1.96 / 20, rel=0.1)
    assert apart[1] - apart[0] > 2


def test_text_in_a_sheet_stays_text(tmp_path):
    write_csv(tmp_path / "a.csv", ["image", "cc"], [["=1+1", -0.5], ["a,b", float("nan")]])
    assert (tmp_path / "a.csv").read_text() == 'image,cc\n\'=1+1,-0.5\n"a,b",\n'

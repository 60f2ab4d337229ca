"""Fusing trained branches, with weights that are given or chosen on validation data."""

import math
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import seed_everything
from scipy.stats import rankdata
from torch import Tensor

from omnisal.data.panoramas import PanoramaDataModule
from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, write_lightning, write_safetensors
from omnisal.io.sheets import write_csv
from omnisal.measures import RANKED, sign_of
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.branch import Branch
from omnisal.pipeline.description import describe, find_checkpoint, load_pipeline
from omnisal.pipeline.fusion import Fusion, check_weights
from omnisal.runs.assemble import panorama_data
from omnisal.runs.config import check_settings
from omnisal.runs.figures import draw_figures
from omnisal.runs.folder import MODEL
from omnisal.runs.lineage import Lineage
from omnisal.runs.results import Summary, score_maps, score_split, summarise
from omnisal.runs.run import Run
from omnisal.runs.schema import FuseSettings, FusionSection
from omnisal.runs.trainer import make_trainer
from omnisal.sphere import WholePanorama, resize
from omnisal.tasks.scoring import ScoringTask

MOST_WEIGHTINGS = 20_000


def fuse(config: dict[str, Any], folder: Path) -> Summary:
    settings = check_settings(FuseSettings, config)
    seed_everything(settings.seed, verbose=False)
    section = settings.fusion
    count = len(section.branches) + section.also_whole_panorama
    weights = _given_weights(section, count)
    candidates = weight_grid(count, section.steps) if weights is None else []
    branches, checkpoints = map(list, zip(*map(load_pipeline, section.branches), strict=True))
    if section.also_whole_panorama:
        branches.append(_on_whole_panorama(branches[0]))
    fusion = Fusion(branches, weights or candidates[0])
    data, lineage = panorama_data(config, fusion), Lineage.of(each.provenance for each in checkpoints)
    left_out = lineage.hold_out(data, "val", "test")
    if candidates and not data.splits["val"]:
        raise UserError("fusion.alpha must be set: there are no unseen validation pictures to choose weights on")
    # One process: choosing is a single pass over a few pictures.
    trainer = make_trainer(settings, folder, devices=1, num_nodes=1)
    run = Run(config, settings, trainer, data, [find_checkpoint(name) for name in section.branches])

    def work() -> Summary:
        data.load("val", "test")
        if candidates:
            fusion.to(trainer.strategy.root_device)
            grid = score_weightings(branch_maps(fusion, data, "val"), candidates, data, settings.protocol)
            ranks = rank_sums(grid)
            fusion.weights = candidates[int(ranks.argmin())]
            _write_grid(folder / "weights.csv", candidates, grid, ranks)
        run.provenance |= {"protocol": settings.protocol, "weights": fusion.weights}
        provenance = run.provenance | lineage.extended(data, trained=False, chosen=bool(candidates))
        fused = Checkpoint(describe(fusion), fusion.cpu().state_dict(), provenance)
        write_lightning(folder / "checkpoints" / "last.ckpt", fused)
        write_safetensors(folder / MODEL, fused)
        summary = {f"fusion/weight_{index}": weight for index, weight in enumerate(fusion.weights)}
        summary |= {key: number for key, number in left_out.items() if number}
        if data.splits["test"]:
            summary |= score_split(trainer, ScoringTask(fusion, settings.protocol), data, "test")
        draw_figures(folder, fusion, data, "test" if data.splits["test"] else None)
        return summary

    return run.carry_out(work)


def _given_weights(section: FusionSection, count: int) -> list[float] | None:
    leading = [share for share in (section.alpha, section.beta) if share is not None]
    if section.weights is not None:
        if leading:
            raise UserError("fusion.weights cannot be combined with fusion.alpha or fusion.beta")
        try:
            check_weights(section.weights, count)
        except ValueError as error:
            raise UserError(f"fusion.{error}") from error
        return section.weights
    if not leading:
        return None
    if sum(leading) > 1 + 1e-9:
        raise UserError(f"fusion.alpha + fusion.beta must be at most 1, not {sum(leading):g}")
    if section.alpha is None or len(leading) != count - 1:
        raise UserError("fusion.alpha alone weights two branches, and with fusion.beta three; else set fusion.weights")
    return [*leading, max(0.0, round(1 - sum(leading), 9))]


def _on_whole_panorama(branch: Pipeline) -> Branch:
    """The same net, shown the panorama at the size of one view."""
    if not isinstance(branch, Branch):
        raise UserError("fusion.also_whole_panorama needs a plain branch first in fusion.branches")
    settings = branch.settings
    settings["views"] = WholePanorama(branch.view_sets[0].size)
    return Branch(**settings)


def weight_grid(branches: int, steps: int) -> list[list[float]]:
    """Every way to share 1 among the branches in units of 1/`steps`: 66 for three branches in tenths."""
    places = steps + branches - 1
    if math.comb(places, branches - 1) > MOST_WEIGHTINGS:
        raise UserError(f"fusion.steps: more than {MOST_WEIGHTINGS} weightings for {branches} branches; take fewer")
    dividers = combinations(range(places), branches - 1)
    return [[(after - before - 1) / steps for before, after in pairwise((-1, *cuts, places))] for cuts in dividers]


@torch.inference_mode()
def branch_maps(fusion: Fusion, data: PanoramaDataModule, split: str) -> dict[int, Tensor]:
    """(branches, h, w) for each picture: the only passes through the nets that choosing needs."""
    device, maps = next(fusion.parameters()).device, {}
    for number in data.splits[split]:
        panorama = data.picture(number).pictures.to(device) / 255
        each = torch.cat([fusion.branch_map(branch, panorama) for branch in fusion.eval().branches])[:, 0]
        maps[number] = resize(each, data.map_size).cpu()
    return maps


def score_weightings(
    maps: dict[int, Tensor], candidates: list[list[float]], data: PanoramaDataModule, protocol: str
) -> list[Summary]:
    """The mean scores of each weighting."""
    mixtures = (
        {n: torch.tensordot(torch.tensor(weights), each, 1) for n, each in maps.items()} for weights in candidates
    )
    return [summarise(score_maps(mixed, data, protocol, RANKED)) for mixed in mixtures]


def rank_sums(grid: list[Summary]) -> np.ndarray:
    """The sum of each weighting's ranks in KLD, CC, NSS and AUC. The lowest wins; a missing score ranks last."""
    costs = np.array([[scores[name] for name in RANKED] for scores in grid], float)
    costs *= [-sign_of(name) for name in RANKED]
    return rankdata(np.nan_to_num(costs, nan=np.inf), axis=0).sum(1)


def _write_grid(path: Path, candidates: list[list[float]], grid: list[Summary], ranks: np.ndarray) -> None:
    columns = [*(f"weight_{index}" for index in range(len(candidates[0]))), *RANKED, "rank_sum"]
    rows = zip(candidates, grid, ranks, strict=True)
    write_csv(path, columns, ([*weights, *(scores[name] for name in RANKED), rank] for weights, scores, rank in rows))

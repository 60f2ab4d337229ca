"""From a training config to its task and data. What is cheap to check comes before the net, which may download."""

from pathlib import Path
from typing import Any

from omnisal.data.base import GazeDataModule
from omnisal.data.panoramas import PanoramaDataModule
from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, read_checkpoint
from omnisal.nets.bias import Bias
from omnisal.nets.dino import DinoNet
from omnisal.nets.salgan import SalGAN
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.description import find_checkpoint
from omnisal.pipeline.transfer import start_from
from omnisal.runs.config import Parts, check_settings
from omnisal.runs.feature_cache import FeatureCache
from omnisal.runs.schema import TrainSettings
from omnisal.sphere import Views
from omnisal.tasks.training import TrainingTask


def assemble(config: dict[str, Any]) -> tuple[TrainingTask, GazeDataModule[Any]]:
    settings = check_settings(TrainSettings, config)
    parts = Parts(config)
    test_views = _test_views(parts) if config.get("views") else None
    for key in ("loss", "optim", "adversary", "bias", "finish"):
        if config.get(key):
            parts.get(key)
    data = make_data(parts)
    if isinstance(data, PanoramaDataModule) != (test_views is not None):
        raise UserError(f"data must be {'flat' if test_views is None else 'panoramas'} for this model")
    if isinstance(data, PanoramaDataModule) and data.views_per_batch and config["model"].get("supervise") != "views":
        raise UserError("data.views_per_batch must be null where the loss is taken on the merged sphere")
    if not data.splits["train"]:
        raise UserError(f"data.root: {data.root} has no pictures to train on")
    sources = [read_checkpoint(file) for file in source_files(settings.start_from)]
    parts.get("net", **({"pretrained": False} if sources else {}))
    parts.get("pipeline", views=test_views)
    task: TrainingTask = parts.get("model")
    task.use_protocol(settings.protocol)
    for net in task.pipeline.modules():
        if isinstance(net, DinoNet) and settings.feature_cache:
            net.recall = FeatureCache(net, Path(settings.feature_cache).expanduser())
    task.seed = data.seed = settings.seed
    if sources:
        _start(task, sources, settings.fresh_last_layers and settings.trainer.max_epochs > 0)
    if settings.trainer.max_epochs and not any(each.requires_grad for each in task.pipeline.parameters()):
        raise UserError("model.freeze_net leaves nothing to train; add a learnt bias, or set trainer.max_epochs=0")
    return task, data


def make_data(parts: Parts) -> GazeDataModule[Any]:
    height = parts.config.get("pipeline", {}).get("panorama_height")
    return parts.get("data", **({} if height is None else {"panorama_height": height}))


def panorama_data(config: dict[str, Any], pipeline: Pipeline) -> PanoramaDataModule:
    """The data on which to score a finished pipeline."""
    data = Parts(config).get("data", panorama_height=pipeline.panorama_size[0])
    if not isinstance(data, PanoramaDataModule):
        raise UserError("data must be panoramas for this model")
    return data


def source_files(start: str | list[str] | None) -> list[Path]:
    return [find_checkpoint(name) for name in ([start] if isinstance(start, str) else start or [])]


def _test_views(parts: Parts) -> Views | list[Views]:
    config = parts.config
    views = parts.get("views")
    kind = config["pipeline"]["_target_"].rpartition(".")[2]
    several = kind in ("Integrator", "Combinator", "Multiscale")
    if (kind == "Multiscale") != ("scales" in config["views"]):
        raise UserError("views=strips and model=multiscale go only with each other")
    if kind == "Multiscale":
        _check_multiscale(parts)
    if several != isinstance(views, list):
        raise UserError(f"views.fov must be {'a list of angles' if several else 'one angle'} for this model")
    if config["test_views"]:
        if several and config["test_views"].get("fov") not in (None, config["views"].get("fov")):
            raise UserError("test_views.fov must be views.fov for a model of several angles")
        views = parts.build("test_views", config["views"] | config["test_views"])
        if several != isinstance(views, list):
            raise UserError("test_views.fov must be one angle for this model")
    if not (views[0] if isinstance(views, list) else views).covers_sphere():
        key = "test_views" if config["test_views"] else "views"
        raise UserError(f"{key}.step: these views leave holes in the sphere; take a finer step or a wider views.fov")
    return views


def _check_multiscale(parts: Parts) -> None:
    config = parts.config
    if config.get("adversary") or type(parts.get("bias")) is not Bias:
        raise UserError("bias and adversary do not apply to model=multiscale, whose finish learns the latitudes")
    for key in ("mirror", "random_yaw"):
        if config["data"].get(key):
            raise UserError(f"data.{key} must be false for model=multiscale, which poses pictures itself")
    if config.get("feature_cache") and (config["model"].get("colour") or not config["model"].get("poses")):
        raise UserError("feature_cache must be null unless model.poses is set and model.colour is 0")


def _start(task: TrainingTask, sources: list[Checkpoint], fresh_last_layers: bool) -> None:
    start_from(task.pipeline, sources)
    task.inherited = [source.provenance for source in sources]
    if fresh_last_layers:
        for net in task.pipeline.modules():
            if isinstance(net, SalGAN):
                net.reset_last_layers()
    if task.discriminator is not None and sources[0].discriminator:
        try:
            task.discriminator.load_state_dict(sources[0].discriminator)
        except RuntimeError as error:
            raise UserError(
                "adversary.size and adversary.width must be those that start_from was trained with"
            ) from error

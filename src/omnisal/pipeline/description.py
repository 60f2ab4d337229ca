"""A pipeline as plain values, and back. A description can only name known parts, never code to import."""

import sys
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from torch import nn

from omnisal.errors import UserError, one_line
from omnisal.io.checkpoints import Checkpoint, read_checkpoint
from omnisal.nets.bias import Bias, LearntBias, MeanMapBias
from omnisal.nets.deepgaze import DeepGazeIIE
from omnisal.nets.dino import DinoNet
from omnisal.nets.finish import SphereFinish
from omnisal.nets.planar import PlanarNet
from omnisal.nets.readout import ReadoutNet
from omnisal.nets.salgan import SalGAN
from omnisal.nets.two_scale import TwoScaleNet
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.branch import Branch
from omnisal.pipeline.combinator import Combinator
from omnisal.pipeline.flat import FlatModel
from omnisal.pipeline.fusion import Fusion
from omnisal.pipeline.integrator import Integrator
from omnisal.pipeline.multiscale import Multiscale
from omnisal.sphere import Strip, Viewports, WholePanorama

# These names are stored in checkpoints: classes may move, names may not.
KINDS: dict[str, type[nn.Module]] = {
    "branch": Branch,
    "integrator": Integrator,
    "combinator": Combinator,
    "fusion": Fusion,
    "multiscale": Multiscale,
    "flat": FlatModel,
    "viewports": Viewports,
    "whole_panorama": WholePanorama,
    "strip": Strip,
    "dino": DinoNet,
    "readout": ReadoutNet,
    "salgan": SalGAN,
    "two_scale": TwoScaleNet,
    "deepgaze_iie": DeepGazeIIE,
    "no_bias": Bias,
    "mean_map_bias": MeanMapBias,
    "learnt_bias": LearntBias,
    "sphere_finish": SphereFinish,
}
ENTRY_POINTS = "omnisal.nets"
SHIPPED = Path(__file__).parents[1] / "weights"


def describe(part: Any) -> Any:
    if isinstance(part, nn.Module):
        kind = type(part)
        name = next((name for name, known in KINDS.items() if known is kind), f"{kind.__module__}:{kind.__name__}")
        settings: Any = part.settings
        return {"kind": name, **{key: describe(value) for key, value in settings.items()}}
    return [describe(item) for item in part] if isinstance(part, list | tuple) else part


def rebuild(description: Any) -> Any:
    """The part that `describe` described, with untrained weights."""
    if isinstance(description, dict) and "kind" in description:
        if "pretrained" in description:
            raise ValueError("a description must not ask for pretrained weights")
        settings = {key: rebuild(value) for key, value in description.items() if key != "kind"}
        return _class_of(description["kind"])(**settings)
    return [rebuild(item) for item in description] if isinstance(description, list) else description


def _class_of(kind: str) -> type[nn.Module]:
    if kind in KINDS:
        return KINDS[kind]
    module, _, name = kind.partition(":")
    for entry in entry_points(group=ENTRY_POINTS, module=module):
        entry.load()
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    if isinstance(found, type) and issubclass(found, PlanarNet):
        return found
    raise ValueError(f"unknown part {kind!r}; import it first, or install it with an entry point in {ENTRY_POINTS}")


def find_checkpoint(model: str | Path) -> Path:
    """The file of a shipped model, of a run folder's model, or the path itself."""
    shipped = {file.stem: file for file in SHIPPED.glob("*.safetensors")}
    if isinstance(model, str) and model in shipped:
        return shipped[model]
    path = Path(model).expanduser()
    if not path.exists():
        raise UserError(f"{model}: neither a checkpoint nor a shipped model ({', '.join(sorted(shipped))})")
    return path / "model.safetensors" if path.is_dir() else path


def load_pipeline(model: str | Path) -> tuple[Pipeline, Checkpoint]:
    """A trained pipeline in evaluation mode, and the checkpoint that it came from."""
    path = find_checkpoint(model)
    checkpoint = read_checkpoint(path)
    try:
        pipeline = rebuild(checkpoint.description)
        if not isinstance(pipeline, Pipeline | FlatModel):
            raise ValueError("it describes no pipeline")
        pipeline.load_state_dict(checkpoint.weights)
    except UserError:
        # Such as a backbone that cannot be had: the checkpoint is sound, and the advice must stay whole.
        raise
    except (ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise UserError(f"{path}: cannot be rebuilt: {one_line(error)[:300]}") from error
    if isinstance(pipeline, FlatModel):
        raise UserError(f"{path}: is for flat pictures; use it on panoramas with omnisal train start_from={model}")
    if not all(weight.isfinite().all() for weight in checkpoint.weights.values()):
        raise UserError(f"{path}: some weights are not finite, so its training diverged")
    return pipeline.eval(), checkpoint

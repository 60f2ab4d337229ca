"""The authors' weight files as omnisal models, with the views that their papers use."""

from collections.abc import Sequence
from pathlib import Path

from torch import nn

from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, write_safetensors
from omnisal.io.deepgaze import read_deepgaze
from omnisal.io.lasagne import read_discriminator, read_generator
from omnisal.io.odisal import read_odisal
from omnisal.nets.bias import LearntBias
from omnisal.nets.planar import PlanarNet
from omnisal.pipeline.branch import Branch
from omnisal.pipeline.description import describe
from omnisal.pipeline.flat import FlatModel
from omnisal.pipeline.fusion import Fusion
from omnisal.pipeline.integrator import Integrator
from omnisal.sphere import Views, direction_grid
from omnisal.sphere.view_sets import view_sets

ELEVATIONS = (90.0, 45.0, 0.0, -45.0, -90.0)


def import_weights(
    kind: str, files: Sequence[Path], out: Path, discriminator: Path | None = None, fovs: Sequence[float] = ()
) -> nn.Module:
    """Write the model of `files` as a checkpoint. Flat models serve as `start_from`; the others predict too."""
    expected = 3 if kind == "mv-salgan360" else 1
    if len(files) != expected:
        raise UserError(f"{kind} takes {'the files of FoV 90, 120 and 360' if expected > 1 else 'one file'}")
    if out.suffix != ".safetensors":
        raise UserError(f"{out}: the name must end in .safetensors")
    if out.exists():
        raise UserError(f"{out}: exists already; choose another name")
    model = _model(kind, files, fovs)
    judge = read_discriminator(discriminator).state_dict() if discriminator else {}
    write_safetensors(out, Checkpoint(describe(model), model.state_dict(), {"imported": kind}, judge))
    return model


def _model(kind: str, files: Sequence[Path], fovs: Sequence[float]) -> nn.Module:
    if kind == "odisal":
        return _odisal(files[0], fovs)
    if kind == "deepgaze":
        return FlatModel(read_deepgaze(files[0]))
    nets = [read_generator(file) for file in files]
    if kind == "salgan360":
        return Fusion([_cube_branch(nets[0], fov) for fov in (90, 360)], [0.7, 0.3])
    if kind == "mv-salgan360":
        return Fusion([_cube_branch(net, fov) for net, fov in zip(nets, (90, 120, 360), strict=True)], [0.2, 0.5, 0.3])
    return FlatModel(nets[0])


def _cube_branch(net: PlanarNet, fov: float) -> Branch:
    views = view_sets("cube", 10, fov, (192, 256), merged_fov=90)
    assert isinstance(views, Views)
    return Branch(net, views, panorama_height=1024, map_height=512)


def _odisal(file: Path, fovs: Sequence[float]) -> nn.Module:
    parts, bias = read_odisal(file), None
    if parts.bias is not None:
        bias = LearntBias(ELEVATIONS if len(parts.bias) > 1 else [0.0], parts.bias.shape[-1])
        bias.load_state_dict({"gains": parts.bias})
    angles = parts.attention.scales if parts.attention else 1
    if not fovs and not parts.attention and (bias is None or len(bias.pitches) == 1):
        return FlatModel(parts.net, bias)
    if len(set(fovs)) != angles or len(fovs) != angles or not all(0 < fov < 180 for fov in fovs):
        raise UserError(f"{file}: give the {angles} angles of view that it was trained with, as --fov 100 110 ...")
    views = [direction_grid(45, fov, 500) for fov in sorted(fovs)]
    if parts.attention is None:
        return Branch(parts.net, views[0], bias, panorama_height=800, map_height=800)
    model = Integrator(parts.net, views, parts.attention.arch, parts.attention.width, bias, None, 800, 800)
    model.attention = parts.attention
    return model

"""Starting a model from the weights of others."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint
from omnisal.nets.bias import LearntBias
from omnisal.pipeline.combinator import Combinator
from omnisal.pipeline.description import describe

# These change how a net trains, not what its weights mean.
TRAINING_SETTINGS = {"dropout", "frozen", "frozen_stride"}


def start_from(model: Any, sources: Sequence[Checkpoint]) -> None:
    """Copy the sources' nets into the model's, and the parts around the net that both have alike.

    A combinator takes one source for all of its nets, or one for each. A flat model's centre bias stays behind.
    """
    nets = model.nets if isinstance(model, Combinator) else [model.net]
    if len(sources) not in (1, len(nets)):
        raise UserError(
            f"start_from must name one checkpoint{f' or {len(nets)}' * (len(nets) > 1)}, not {len(sources)}"
        )
    own = describe(model)
    if len(sources) == 1 and _same_weights(own, sources[0].description):
        _check_net(own["net"], sources[0])
        model.load_state_dict(sources[0].weights)
        return
    for net, source in zip(nets, list(sources) * (len(nets) // len(sources)), strict=True):
        _check_net(own["net"], source)
        if source.description["kind"] == "combinator":
            raise UserError("start_from: a combinator can only start a combinator of the same shape")
        _copy(net, source, "net.")
    first = sources[0]
    if len(nets) == 1 and first.description["kind"] != "flat" and own["kind"] != "flat":
        if isinstance(model.bias, LearntBias) and first.description["bias"] == own["bias"]:
            _copy(model.bias, first, "bias.")
        if first.description["finish"]["latitude_bands"] == own["finish"]["latitude_bands"]:
            _copy(model.finish, first, "finish.")


def _same_weights(own: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two descriptions differ, outside their nets, only in what has no weights."""

    def shape(description: dict[str, Any]) -> dict[str, Any]:
        views = description.get("views")
        kept = {k: v for k, v in description.items() if k not in ("net", "views", "panorama_height", "map_height")}
        return kept | {"view sets": len(views) if isinstance(views, list) else 1}

    return shape(own) == shape(other)


def _check_net(own: dict[str, Any], source: Checkpoint) -> None:
    other = source.description.get("net")
    if other is None:
        raise UserError("start_from: a fused model has no single net; start from one of its branches")
    for key in ("kind", *sorted(own.keys() - TRAINING_SETTINGS)):
        if own[key] != other.get(key):
            raise UserError(f"start_from holds another net: its {key} is {other.get(key)}, but net's is {own[key]}")


def _copy(module: nn.Module, source: Checkpoint, prefix: str) -> None:
    module.load_state_dict({k.removeprefix(prefix): v for k, v in source.weights.items() if k.startswith(prefix)})

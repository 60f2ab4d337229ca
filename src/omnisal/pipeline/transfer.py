"""Starting a model from the weights of others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from omnisal.errors import UserError
from omnisal.io.checkpoints import Checkpoint, below
from omnisal.pipeline.description import describe

# These change how a net trains, not what its weights mean.
TRAINING_SETTINGS = {"dropout", "frozen", "frozen_stride"}
# What a stored net means by lacking a setting. A switch that it lacks is off.
UNSTORED = {"members": 1}


@dataclass
class _StoredNet:
    description: dict[str, Any]
    weights: dict[str, Tensor]
    angle: float | None


def start_from(model: Any, sources: Sequence[Checkpoint]) -> None:
    """Copy the sources' nets into the model's, and from a single source also the other parts that both have alike.

    A combinator takes one net for all of its angles, or for each the net that was trained at that angle.
    """
    own, stored = describe(model), [net for source in sources for net in _stored_nets(source)]
    nets = model.nets if own["kind"] == "combinator" else [model.net]
    if len(stored) not in (1, len(nets)):
        raise UserError(f"start_from must hold one net{f' or {len(nets)}' * (len(nets) > 1)}, not {len(stored)}")
    by_angle = {each.angle: each for each in stored}
    for net, angle in zip(nets, _angles(own), strict=False):
        if len(stored) > 1 and angle not in by_angle:
            raise UserError(f"start_from holds no net for {angle:g}°, which is one of views.fov")
        source = stored[0] if len(stored) == 1 else by_angle[angle]
        _check_net(own["net"], source.description)
        net.load_state_dict(source.weights)
    if len(sources) == 1:
        for name in _parts_alike(own, sources[0].description):
            part, found = getattr(model, name), below(sources[0].weights, f"{name}.")
            # A finish may add or drop a stretch, which starts at none.
            part.load_state_dict(found, strict=name != "finish")


def _stored_nets(source: Checkpoint) -> list[_StoredNet]:
    described = source.description
    if "net" not in described:
        raise UserError("start_from: a fused model has no single net; start from one of its branches")
    if described["kind"] != "combinator":
        return [_StoredNet(described["net"], below(source.weights, "net."), _angles(described)[0])]
    numbered = enumerate(_angles(described))
    return [_StoredNet(described["net"], below(source.weights, f"nets.{index}."), angle) for index, angle in numbered]


def _angles(description: dict[str, Any]) -> list[float | None]:
    views = description.get("views")
    if views is None:
        return [None]
    return [each["fov"][1] if "fov" in each else 360 for each in (views if isinstance(views, list) else [views])]


def _check_net(own: dict[str, Any], other: dict[str, Any]) -> None:
    for key in ("kind", *sorted(own.keys() - TRAINING_SETTINGS)):
        if own[key] != (UNSTORED | other).get(key, False):
            raise UserError(f"start_from holds another net: its {key} is {other.get(key)}, but net's is {own[key]}")


def _parts_alike(own: dict[str, Any], other: dict[str, Any]) -> list[str]:
    def same(*keys: str) -> bool:
        return all(own.get(key) == other.get(key) for key in keys)

    if "flat" in (own["kind"], other["kind"]):
        # A centre bias says nothing about the sphere.
        return ["bias"] if same("kind", "bias") else []
    same_scales = same("kind") and _angles(own) == _angles(other)
    alike = {
        "bias": "bias" in own and same("bias"),
        "finish": _learnt_in(own["finish"]) == _learnt_in(other["finish"]),
        "exponents": own["kind"] == "multiscale" and same_scales,
        "attention": own["kind"] == "integrator" and same_scales and same("arch", "attention_width"),
        "head": own["kind"] == "combinator" and same_scales and same("width"),
    }
    return [name for name, holds in alike.items() if holds]


def _learnt_in(finish: dict[str, Any]) -> tuple[int, int, bool]:
    blurs = len(finish["blur"]) if isinstance(finish["blur"], list) else 1
    return finish["latitude_bands"], blurs, finish.get("offset", False)

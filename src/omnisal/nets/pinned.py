"""Frozen backbones that checkpoints name instead of holding: each is one exact file on the model hub."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch import Tensor

from omnisal.errors import UserError

FOLDER_VARIABLE = "OMNISAL_BACKBONES"
FILE = "model.safetensors"


@dataclass(frozen=True)
class Pin:
    channels: int
    blocks: int
    revision: str = ""
    sha256: str = ""


# Checkpoints store these names, so an entry must never change.
UNTRAINED = "untrained"
PINS = {
    "vit_base_patch14_reg4_dinov2.lvd142m": Pin(
        768,
        12,
        "3b06466a5548c52b8b98822e1390987695fcbf82",
        "c24ecfb4a1d8ca79193f6b9efcffc461872a09ddac43a0931357e4802931a006",
    ),
    "vit_small_patch14_reg4_dinov2.lvd142m": Pin(
        384,
        12,
        "c04b5193082a8d5b0c4856c7937384a48136c5de",
        "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d",
    ),
    UNTRAINED: Pin(16, 2),
}


def find_weights(name: str) -> Path:
    """The backbone's file: from the folder that the environment names, or else from the hub, once."""
    from huggingface_hub import hf_hub_download

    pin = PINS[name]
    address = f"https://huggingface.co/timm/{name}/resolve/{pin.revision}/{FILE}"
    if folder := os.environ.get(FOLDER_VARIABLE):
        file = Path(folder).expanduser() / name / FILE
        if not file.is_file():
            raise UserError(f"{file}: missing from {FOLDER_VARIABLE}; save {address} there")
    else:
        try:
            file = Path(hf_hub_download(f"timm/{name}", FILE, revision=pin.revision))
        except Exception as error:  # The hub client and its HTTP library share no base class.
            raise UserError(
                f"the backbone {name} could not be downloaded; save {address} as DIR/{name}/{FILE} "
                f"and set {FOLDER_VARIABLE}=DIR ({type(error).__name__})"
            ) from error
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != pin.sha256:
            raise UserError(f"{file}: damaged, or another revision; replace it with {address}")
    return file


@cache
@torch.inference_mode(False)
def pinned_backbone(name: str, device: torch.device) -> Any:
    """A timm vision transformer for pictures of any size. All nets in a process share it."""
    if name == UNTRAINED:
        return _untrained().to(device)
    weights = load_file(find_weights(name), str(device))
    with torch.device("meta"):
        model = timm.create_model(name, dynamic_img_size=True)
    model.load_state_dict(weights, assign=True)
    model.eval().requires_grad_(False)
    # So that bfloat16 gives nearly float32's map: both get the same weights, and pixels keep all their bits.
    for layer in model.blocks.modules():
        if isinstance(layer, torch.nn.Linear):
            for weight in layer.parameters():
                weight.copy_(weight.bfloat16())
    model.patch_embed.forward = partial(_without_autocast, model.patch_embed.forward)
    return model


def _without_autocast(forward: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """As a decorator, one autocast object would hold the state that every thread goes back to."""
    with torch.autocast(images.device.type, enabled=False):
        return forward(images)


def _untrained() -> Any:
    """For smoke runs. Its weights come from the one generator whose stream NumPy promises to keep."""
    pin, generator = PINS[UNTRAINED], np.random.RandomState(0)
    with torch.random.fork_rng([]):
        model = timm.models.VisionTransformer(
            56, 14, embed_dim=pin.channels, depth=pin.blocks, num_heads=2, num_classes=0, dynamic_img_size=True
        )
    model.eval().requires_grad_(False)
    for _, weight in sorted(model.named_parameters()):
        if weight.ndim > 1:
            weight.copy_(torch.from_numpy(generator.normal(0, 0.05, weight.shape)))
    return model

"""Any timm model as a source of feature maps."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from omnisal.errors import one_line

# timm warns about the classifier's weights, which a backbone leaves out on purpose.
logging.getLogger("timm.models._builder").addFilter(lambda record: "Unexpected keys" not in record.getMessage())


class Backbone(nn.Module):
    """Feature maps of a timm model, channels first, from RGB in 0..1 of any size.

    Batch normalisation keeps its pretrained statistics, also in training: views of a few panoramas are too alike
    to estimate new ones, and no result may depend on the batch.

    Args:
        name: a timm model, such as `resnet18.a1_in1k`.
        levels: which of the model's feature maps to give; the last three by default.
        pretrained: true for the model hub's weights, or a folder that holds `<name>/model.safetensors`.
        frozen: whether training leaves the weights alone, or the names of the modules that it does.
        options: further arguments of `create_timm_model`.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        name: str,
        levels: Sequence[int] | None = None,
        pretrained: bool | str = False,
        frozen: bool | Sequence[str] = False,
        **options: Any,
    ) -> None:
        super().__init__()
        config = timm_config(name)
        self.fixed_size = None
        if config.fixed_input_size:
            with torch.device("meta"):
                resizable = hasattr(timm.create_model(name), "dynamic_img_size")
            if resizable:
                options["dynamic_img_size"] = True
            else:
                self.fixed_size = tuple(config.input_size[1:])
        if levels is not None:
            if not levels:
                raise ValueError("levels must name at least one feature map, or be null for the last three")
            options["out_indices"] = tuple(levels)
        self.model = create_timm_model(name, pretrained, features_only=True, **options)
        self.frozen = frozen is True
        modules = dict(self.model.named_modules())
        for part in [""] * frozen if isinstance(frozen, bool) else frozen:
            if part not in modules:
                raise ValueError(
                    f"frozen names {part!r}, which {name} lacks; set it to false, to true, or to a list of its "
                    f"modules, such as [{','.join(dict(self.model.named_children()))}]"
                )
            modules[part].requires_grad_(False)
        self.taken = slice(-3, None) if levels is None else slice(None)
        self.channels: list[int] = self.model.feature_info.channels()[self.taken]
        self.strides: list[int] = self.model.feature_info.reduction()[self.taken]
        self.register_buffer("mean", torch.tensor(config.mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(config.std).view(3, 1, 1))
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.model.modules():
            if self.frozen or isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.training = False
        return self

    def input_size(self, size: Sequence[int]) -> tuple[int, ...]:
        # With a whole number of cells, every feature map spans exactly the picture.
        stride = max(self.strides)
        return self.fixed_size or tuple(max(1, round(side / stride)) * stride for side in size)

    def forward(self, images: Tensor) -> list[Tensor]:
        size = self.input_size(images.shape[-2:])
        if size != images.shape[-2:]:
            images = F.interpolate(images, size, mode="bilinear", antialias=True)
        images = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        maps = self.model(images)[self.taken]
        if getattr(self.model, "output_fmt", None) == "NHWC":
            maps = [level.permute(0, 3, 1, 2) for level in maps]
        return maps


def timm_config(name: str) -> Any:
    """A timm model's preprocessing. Names with a source, like `hf-hub:...`, are refused: they would download."""
    if ":" not in name and timm.is_model(name):
        try:
            return timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
        except RuntimeError as error:
            raise ValueError(f"backbone {name!r}: {error}") from error
    raise ValueError(f"backbone {name!r} is not a timm model; timm.list_models() names them")


def create_timm_model(name: str, pretrained: bool | str, stored_as: str | None = None, **options: Any) -> Any:
    """A timm model with random weights, the hub's, or a folder's. Weights that cannot be had are an error.

    `stored_as` is the weights' name in the folder, where that is not the model's.
    """
    timm_config(name)
    if isinstance(pretrained, str):
        file = Path(pretrained).expanduser() / (stored_as or name) / "model.safetensors"
        if not file.is_file():
            raise ValueError(f"pretrained weights for {stored_as or name} are missing: expected {file}")
        options["pretrained_cfg_overlay"] = {"file": str(file)}
    try:
        return timm.create_model(name, pretrained=bool(pretrained), **options)
    except (AssertionError, IndexError) as error:
        raise ValueError(
            f"backbone {name} cannot give the feature levels asked for; count them from its last, which is -1 "
            f"({one_line(error)})"
        ) from error
    except Exception as error:  # The hub client, its HTTP library and the weight reader share no base class.
        if not pretrained:
            raise ValueError(f"backbone {name} cannot be built: {one_line(error)}") from error
        raise ValueError(
            f"pretrained weights for {name} could not be loaded; set it to a folder that holds "
            f"{name}/model.safetensors, or to false for a random start ({one_line(error)[:200]})"
        ) from error

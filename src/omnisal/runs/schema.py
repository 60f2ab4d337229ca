"""The types of a run's own settings. A part with a `_target_` is checked against its constructor instead."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from omnisal.measures import ProtocolName

Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Scale(Section):
    name: Literal["smoke", "cpu", "paper"]


class Logger(Section):
    wandb: Literal["offline", "online", "disabled"]
    project: str
    entity: str | None
    group: str | None
    artifacts: bool


class TrainerSettings(Section):
    """Arguments of Lightning's Trainer; any other of them may be added."""

    model_config = ConfigDict(extra="allow")

    accelerator: str
    devices: PositiveInt | list[NonNegativeInt] | Literal["auto", -1]
    num_nodes: PositiveInt
    precision: Literal["32-true", "bf16-mixed", "16-mixed", 32]
    max_epochs: NonNegativeInt
    check_val_every_n_epoch: PositiveInt
    accumulate_grad_batches: PositiveInt
    gradient_clip_val: PositiveFloat | None
    enable_progress_bar: bool


class RunSettings(Section):
    seed: int = Field(ge=0, lt=2**32)
    protocol: ProtocolName
    scale: Scale
    logger: Logger
    trainer: TrainerSettings


class TrainSettings(RunSettings):
    select: Literal["last", "kld", "cc", "sim", "nss", "auc_judd", "information_gain"]
    halve_weights: bool
    compile: bool
    start_from: str | list[str] | None
    fresh_last_layers: bool
    test_views: dict[str, Any] = {}
    feature_cache: str | None = None
    pretraining: dict[str, Any] | None = None


class FusionSection(Section):
    branches: list[str] = Field(min_length=1)
    also_whole_panorama: bool
    alpha: Share | None
    beta: Share | None
    weights: list[float] | None
    steps: PositiveInt


class FuseSettings(RunSettings):
    """A fusion composes like a training run, whose settings do not apply."""

    fusion: FusionSection
    select: Literal["cc"]
    halve_weights: Literal[False]
    compile: Literal[False]
    start_from: None
    fresh_last_layers: Literal[False]


class EvaluateSettings(RunSettings):
    checkpoint: str
    split: Literal["train", "val", "test"]
    score_seen: bool


def settings_for(config: dict[str, Any]) -> type[RunSettings]:
    return FuseSettings if "fusion" in config else TrainSettings if "model" in config else EvaluateSettings

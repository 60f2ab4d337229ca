"""The types of a run's own settings. A part with a `_target_` is checked against its constructor instead."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Scale(Section):
    name: Literal["smoke", "cpu", "paper"]


class Logger(Section):
    wandb: Literal["offline", "online", "disabled"]
    project: str
    entity: str | None


class TrainerSettings(Section):
    """Arguments of Lightning's Trainer; any other of them may be added."""

    model_config = ConfigDict(extra="allow")

    accelerator: str
    devices: PositiveInt | list[NonNegativeInt] | Literal["auto", -1]
    num_nodes: PositiveInt
    precision: Literal["32-true", "bf16-mixed", "16-mixed", 32]
    max_epochs: PositiveInt
    check_val_every_n_epoch: PositiveInt
    accumulate_grad_batches: PositiveInt
    gradient_clip_val: PositiveFloat | None
    enable_progress_bar: bool


class RunSettings(Section):
    seed: int = Field(ge=0, lt=2**32)
    scale: Scale
    logger: Logger
    trainer: TrainerSettings


class TrainSettings(RunSettings):
    select: Literal["last", "kld", "cc", "sim", "nss", "auc_judd", "information_gain"]
    halve_weights: bool
    test_views: dict[str, Any]


class EvaluateSettings(RunSettings):
    checkpoint: str
    split: Literal["train", "val", "test"]
    score_seen: bool

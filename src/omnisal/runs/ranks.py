"""Which process of a run this is, as Slurm, torchrun or the user told it before any Trainer exists."""

import os
from collections.abc import Mapping

RANKS = ("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "SLURM_PROCID")


def is_first_rank(environment: Mapping[str, str] = os.environ) -> bool:
    return all(environment.get(name, "0") == "0" for name in RANKS)


def is_one_of_several() -> bool:
    """Whether other processes were started with the same command."""
    sizes = (os.environ.get(name, "1") for name in ("WORLD_SIZE", "SLURM_STEP_NUM_TASKS"))
    return not is_first_rank() or "NODE_RANK" in os.environ or any(size != "1" for size in sizes)

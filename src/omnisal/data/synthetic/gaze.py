"""A simulated observer, who alternates between things of interest and a look along the horizon."""

import math
from itertools import accumulate
from random import Random

import torch

from omnisal.data.synthetic.scene import Target
from omnisal.sphere import to_unit_square

EXPLORATION = 0.35
# Degrees: the turn that makes a target e times less likely, and the eye tracker's error.
REACH, NOISE = 50.0, 1.2
# The share of its appeal that a target keeps after each look.
BOREDOM = 0.7


def simulate_scanpath(targets: list[Target], rng: Random) -> list[tuple[float, float, float]]:
    """Fixations as (x, y, start): a position in the picture, and milliseconds."""
    appeal = [target.appeal for target in targets]
    yaw, pitch, turn = rng.uniform(-180, 180), rng.gauss(0, 8), rng.choice((-1, 1))
    directions = [(yaw, pitch)]
    for _ in range(rng.randint(35, 43)):
        if rng.random() < EXPLORATION:
            yaw, pitch = yaw + rng.gauss(20 * turn, 25), 0.4 * pitch + rng.gauss(0, 35 if rng.random() < 0.2 else 10)
        else:
            nearness = (math.exp(-abs(math.remainder(target.yaw - yaw, 360)) / REACH) for target in targets)
            (chosen,) = rng.choices(range(len(targets)), [a * n for a, n in zip(appeal, nearness, strict=True)])
            appeal[chosen] *= BOREDOM
            target = targets[chosen]
            spread = math.hypot(target.radius / 2, NOISE)
            yaw, pitch = rng.gauss(target.yaw, spread), rng.gauss(target.pitch, spread)
        pitch = min(max(pitch, -89), 89)
        directions.append((yaw, pitch))
    starts = accumulate(rng.uniform(250, 1000) for _ in directions)
    positions = to_unit_square(torch.tensor(directions)).tolist()
    return [(x, y, start) for (x, y), start in zip(positions, starts, strict=True)]

"""Where things stand. Positions on the ground are complex numbers of metres, whose phase is their yaw."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import NamedTuple

from omnisal.data.synthetic import sprites

EYE_HEIGHT, ROOM_HEIGHT = 1.6, 3.2
ROOM_EVERY = 3


class Kind(NamedTuple):
    """A drawing, and the spot on its middle line that draws the eye, in metres."""

    paint: Callable[[sprites.Canvas, Random], None]
    width: float
    height: float
    spot_height: float
    spot_radius: float
    appeal: float


PERSON = Kind(sprites.person, 0.7, 1.8, 1.62, 0.12, 4)
SIGN = Kind(sprites.sign, 1.0, 2.1, 1.8, 0.3, 3)
CAR = Kind(sprites.car, 4.2, 1.5, 0.8, 0.7, 2)
TREE = Kind(sprites.tree, 4.4, 6.8, 4.5, 1.5, 0.1)
PLANT = Kind(sprites.plant, 0.9, 1.5, 1.0, 0.4, 0.5)
FACADE = Kind(sprites.facade, 9, 12, 3.5, 1.0, 0.7)
WALL = Kind(sprites.wall, 8, ROOM_HEIGHT, 1.85, 0.45, 1.5)


class Target(NamedTuple):
    """Something to look at, in degrees."""

    yaw: float
    pitch: float
    radius: float
    appeal: float


@dataclass(frozen=True)
class Panel:
    """An upright drawing. `right` is the unit step along its foot; a billboard faces the camera."""

    kind: Kind
    centre: complex
    right: complex
    billboard: bool
    seed: float

    def hides(self, position: complex, height: float) -> bool:
        """Whether this, as a billboard, lies on the line of sight to a farther point."""
        seen = position / self.centre
        return (
            seen.real > 1
            and abs(seen.imag / seen.real * self.centre) < self.kind.width / 2
            and EYE_HEIGHT + (height - EYE_HEIGHT) / seen.real < self.kind.height
        )


@dataclass(frozen=True)
class Scene:
    indoors: bool
    heading: complex
    """The unit step along which walls and floor are laid."""
    sun: tuple[float, float]
    panels: list[Panel]
    """From back to front."""
    seed: int

    def targets(self) -> list[Target]:
        targets = []
        for panel in self.panels:
            kind, distance = panel.kind, abs(panel.centre)
            others = (other for other in self.panels if other.billboard and other is not panel)
            if not any(other.hides(panel.centre, kind.spot_height) for other in others):
                pitch, radius = math.atan2(kind.spot_height - EYE_HEIGHT, distance), kind.spot_radius / distance
                yaw, pitch, radius = map(math.degrees, (cmath.phase(panel.centre), pitch, radius))
                targets.append(Target(yaw, pitch, radius, kind.appeal))
        return targets


def make_scene(number: int, seed: int) -> Scene:
    """A plaza or a room, turned at random so that no longitude is special."""
    rng = Random(f"scene {seed} {number}")
    indoors, heading = number % ROOM_EVERY == 0, cmath.rect(1, rng.uniform(0, math.tau))
    panels = _walls(indoors, heading, rng) + _billboards(indoors, rng)
    return Scene(indoors, heading, (rng.uniform(-180, 180), rng.uniform(48, 62)), panels, rng.getrandbits(32))


def _walls(indoors: bool, heading: complex, rng: Random) -> list[Panel]:
    distances = [rng.uniform(3.6, 4.8) if indoors else rng.uniform(13, 18) for _ in range(4)]
    panels = []
    for side, distance in enumerate(distances):
        outward, start, end = heading * 1j**side, -distances[side - 1], distances[(side + 1) % 4]
        joints = [] if indoors else [start + (end - start) * (k + rng.uniform(-0.15, 0.15)) / 3 for k in (1, 2)]
        for left, right in pairwise([start, *joints, end]):
            kind = WALL if indoors else FACADE._replace(height=rng.choice((8.2, 11.2, 14.2)))
            centre = outward * complex(distance, (left + right) / 2)
            panels.append(Panel(kind._replace(width=right - left), centre, outward * 1j, False, rng.random()))
    return panels


def _billboards(indoors: bool, rng: Random) -> list[Panel]:
    if indoors:
        things = [(PERSON, 1.9, 3.2)] * rng.randint(2, 4) + [(SIGN, 2.6, 3.3)] + [(PLANT, 2.8, 3.3)] * 2
    else:
        things = [(PERSON, 2.0, 3.0)] * 2 + [(PERSON, 3.0, 7.0)] * rng.randint(1, 3) + [(SIGN, 3.0, 5.0)] * 2
        things += [(CAR, 7.0, 10.0)] * rng.randint(1, 2) + [(TREE, 9.0, 12.0)] * 4
    rng.shuffle(things)
    panels, start = [], rng.uniform(0, math.tau)
    for sector, (kind, nearest, farthest) in enumerate(things):
        outward = cmath.rect(1, start + math.tau * (sector + rng.uniform(-0.25, 0.25)) / len(things))
        panels.append(Panel(kind, outward * rng.uniform(nearest, farthest), outward * 1j, True, rng.random()))
    return sorted(panels, key=lambda panel: -abs(panel.centre))

"""Geometry written independently of omnisal's, and ways to drive its command."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from omnisal.runs.config import compose_config, resolve

REPOSITORY = Path(__file__).parents[1]
SHARED = REPOSITORY.parent / "shared" / "data"
QUIET = ("scale=smoke", "logger=csv", "trainer.accelerator=cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def needs_data(name):
    return pytest.mark.skipif(not (SHARED / name).exists(), reason=f"the real data set {name} is not here")


def unit_vectors(yaw, pitch):
    """x forward, y left, z up: not omnisal's axes."""
    yaw, pitch = np.broadcast_arrays(np.radians(yaw), np.radians(pitch))
    return np.stack([np.cos(pitch) * np.cos(yaw), -np.cos(pitch) * np.sin(yaw), np.sin(pitch)], -1)


def sphere_rays(height, width=None):
    width = width or 2 * height
    return unit_vectors(
        (np.arange(width) + 0.5) / width * 360 - 180, 90 - (np.arange(height)[:, None] + 0.5) / height * 180
    )


def camera(yaw, pitch, roll=0):
    return Rotation.from_euler("ZYX", [-yaw, -pitch, roll], degrees=True).as_matrix()


def view_rays(pose, fov, size):
    down, right = (
        np.tan(np.radians(angle / 2)) * ((np.arange(n) + 0.5) / n * 2 - 1) for angle, n in zip(fov, size, strict=True)
    )
    return np.stack(np.broadcast_arrays(1.0, -right, -down[:, None]), -1) @ camera(*pose).T


def ray_panorama(height, width=None):
    """(1, 3, H, W), in which each pixel holds its own direction."""
    return torch.tensor(sphere_rays(height, width), dtype=torch.float32).permute(2, 0, 1)[None]


def degrees_between(a, b):
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(-1)))


def channels_last(images):
    return images.movedim(-3, -1).cpu().numpy()


def config_of(*overrides, app="train"):
    return resolve(compose_config(app, [*QUIET, *overrides]))


def omnisal(*arguments, **options):
    """Run the command in a real process."""
    command = [sys.executable, "-m", "omnisal", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)

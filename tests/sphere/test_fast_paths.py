"""Sizes and channel counts choose how the work is done. They must not change what comes out."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.ndimage import map_coordinates

from omnisal.sphere import Viewports, cache, cube, direction_grid, gaussian_blur, merging, resize, sampling
from omnisal.sphere.filters import average_boxes
from tests.helpers import DEVICES, camera, sphere_rays, view_rays

POSES = [(180, 0, 0), (0, 90, 0), (33, -90, 0), (725, 85, 30), (-40, 20, 0), (100, 20, 0)]


def surrounded(planes, rows, columns):
    over = np.roll(planes, planes.shape[-1] // 2, -1)[:, ::-1]
    tall = np.concatenate([over[:, -rows:], planes, over[:, :rows]], 1)
    return np.pad(tall, ((0, 0), (0, 0), (columns, columns)), "wrap")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("in_place_above", [0, 10**9])
@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8, torch.uint16])
def test_both_ways_to_read_match_scipy(monkeypatch, dtype, in_place_above, device):
    monkeypatch.setattr(sampling, "IN_PLACE_ABOVE", in_place_above)
    planes = np.random.default_rng(0).integers(0, 256, (5, 12, 24))
    panorama = torch.from_numpy(planes).to(device, dtype)[None]
    crops = Viewports(POSES, (70, 70), 20, antialias=False).extract(panorama)[0].float().cpu()
    for pose, crop in zip(POSES, crops, strict=True):
        ahead, left, up = np.moveaxis(view_rays(pose, (70, 70), (20, 20)), -1, 0)
        places = np.arctan2(np.hypot(ahead, left), up) / np.pi * 12 + 0.5, 12.5 - np.arctan2(left, ahead) / np.pi * 12
        expected = [map_coordinates(plane, places, float, order=1) for plane in surrounded(planes, 1, 1)]
        np.testing.assert_allclose(crop, expected, atol=0.01 if dtype.is_floating_point else 0.51)


@pytest.mark.parametrize("shape", [(5, 1), (3, 3), (2, 9)])
@pytest.mark.parametrize("height", [16, 128])
def test_cutting_in_small_blocks_changes_nothing(monkeypatch, shape, height):
    views, panoramas = Viewports(POSES, 90, 8), torch.rand(*shape, height, 2 * height)
    at_once = views.extract(panoramas.clone().requires_grad_()).detach()
    monkeypatch.setattr(cache, "CPU_BLOCK", 200)
    torch.testing.assert_close(views.extract(panoramas), at_once)
    torch.testing.assert_close(torch.cat(list(views.stream(panoramas, views.chunks(4))), 1), at_once)


def test_the_gradient_of_reading_in_place():
    views, panorama = Viewports(POSES, 90, 2, antialias=False), torch.rand(1, 1, 8, 16, dtype=torch.float64)
    assert torch.autograd.gradcheck(views.extract, panorama.requires_grad_())


@pytest.mark.parametrize(("size", "multiple"), [((12, 24), (48, 96)), ((32, 64), (64, 128)), ((80, 160), (80, 160))])
def test_resizing_is_torchs_interpolation_on_the_surrounded_picture(size, multiple):
    planes = torch.rand(2, 48, 96, dtype=torch.float64)
    wide = torch.from_numpy(surrounded(planes.numpy(), 48, 96))[None]
    wide = F.interpolate(wide, (3 * multiple[0], 3 * multiple[1]), mode="bilinear")
    wide = F.interpolate(wide, (3 * size[0], 3 * size[1]), mode="bilinear", antialias=True)[0]
    expected = wide[:, size[0] : -size[0], size[1] : -size[1]]
    torch.testing.assert_close(resize(planes, size), expected)
    torch.testing.assert_close(resize(planes.requires_grad_(), size), expected)


@pytest.mark.parametrize("side", [2, 3, 200])
def test_boxes_of_bytes_do_not_overflow(side):
    picture = torch.randint(200, 256, (2, 600, 1200), dtype=torch.uint8)
    torch.testing.assert_close(average_boxes(picture, side), F.avg_pool2d(picture.double(), side).float())


@pytest.mark.parametrize("seed", range(20))
def test_a_view_reaches_exactly_the_pixels_that_it_shows(seed):
    random = np.random.default_rng(seed)
    pose, fov = random.uniform(-400, 400, 3), random.uniform(1, 178, 2)
    merged = Viewports([pose], fov, 8).merge(torch.full((1, 1, 1, 8, 8), torch.nan), (300, 600))[0, 0].numpy()
    ahead, left, up = np.moveaxis(sphere_rays(300) @ camera(*pose), -1, 0)
    needed = np.maximum(np.abs(up) / np.tan(np.radians(fov[0] / 2)), np.abs(left) / np.tan(np.radians(fov[1] / 2)))
    assert np.isnan(merged[needed < 0.999 * ahead]).all()
    assert not merged[needed > 1.001 * ahead].any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("views", [cube(), Viewports(POSES, 100, 8, feather=True), Viewports([(0, 0)], 0.1, 8)])
def test_the_sparse_product_and_its_gradient_match_merging_view_by_view(monkeypatch, views, device):
    crops = torch.rand(2, len(views), 4, 3, 5, device=device, requires_grad=True)
    pull, results = torch.rand(2, 4, 16, 32, device=device), []
    for planes in (1, 100):
        monkeypatch.setattr(merging, "SPARSE_FROM_PLANES", planes)
        merged = views.merge(crops, (16, 32))
        results.append([merged, *torch.autograd.grad(merged, crops, pull)])
    torch.testing.assert_close(*results)


def test_a_stream_may_reuse_its_memory():
    views, crops, memory = cube(), torch.rand(1, 6, 8, 4, 4), torch.empty(1, 2, 8, 4, 4)
    streamed = views.merge((memory.copy_(chunk) for chunk in crops.split(2, 1)), (16, 32))
    torch.testing.assert_close(streamed, views.merge(crops, (16, 32)))


def test_an_export_holds_the_geometry_as_constants_and_leaves_the_caches_usable():
    class RoundTrip(torch.nn.Module):
        views = direction_grid(90, 110, 8)

        def forward(self, panoramas):
            return gaussian_blur(resize(self.views.merge(self.views(panoramas), (17, 34)), (19, 38)), 7.5)

    panoramas = torch.rand(2, 3, 64, 128)
    exported = torch.export.export(RoundTrip(), (torch.zeros_like(panoramas),))
    assert not any(word in str(exported.graph) for word in ("atan2", "embedding_bag", "nonzero"))
    torch.testing.assert_close(exported.module()(panoramas), RoundTrip()(panoramas))

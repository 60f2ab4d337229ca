import copy

import numpy as np
import pytest
import torch

from omnisal.sphere import Viewports, WholePanorama, cache, count_points, cube, direction_grid, to_unit_square
from omnisal.sphere.footprints import Footprints
from omnisal.sphere.view_sets import view_sets
from tests.helpers import (
    DEVICES,
    camera,
    channels_last,
    degrees_between,
    ray_panorama,
    sphere_rays,
    unit_vectors,
    view_rays,
)

AWKWARD = [(0, 0, 0), (180, 0, 0), (-179.9, 40, 0), (0, 90, 0), (33, -90, 0), (725, 85, 30), (10, 120, -170)]
COVERING = {
    "cube": lambda: cube(),
    "turned cube": lambda: cube(45, 120, (192, 256)),
    "grid": lambda: direction_grid(),
    "panorama": lambda: WholePanorama((192, 256)),
    "panorama with margin": lambda: WholePanorama(192, margin=50),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(6))
def test_views_show_the_analytic_rays(seed, device):
    random = np.random.default_rng(seed)
    poses = AWKWARD + random.uniform(-180, 180, (4, 3)).tolist()
    fov, size = random.uniform(20, 130, 2).tolist(), random.integers(97, 200, 2).tolist()
    height, width = [(256, 512), (501, 1001), (1024, 2048)][seed % 3]
    crops = Viewports(poses, fov, size).to(device).extract(ray_panorama(height, width).to(device))
    assert crops.shape == (1, len(poses), 3, *size)
    for pose, crop in zip(poses, channels_last(crops[0]), strict=True):
        assert degrees_between(crop, view_rays(pose, fov, size)).max() < 0.05


def test_one_fov_is_horizontal_with_square_pixels():
    assert Viewports([(0, 0)], 90, (50, 100)).fov == pytest.approx((53.1301, 90), abs=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", COVERING)
def test_cutting_and_merging_keeps_directions_and_constants(name, device):
    views = COVERING[name]()
    panorama = torch.cat([ray_panorama(512), torch.full((1, 1, 512, 1024), 7.0)], 1).to(device)
    merged = views.merge(views.extract(panorama), (300, 600))[0]
    assert degrees_between(channels_last(merged[:3]), sphere_rays(300)).max() < 0.1
    assert (merged[3] - 7).abs().max() < 1e-5


def test_merge_is_the_mean_of_the_covering_views_and_zero_elsewhere():
    poses = [(170, 10, 0), (-150, 30, 20)]
    crops = torch.tensor([1.0, 3.0]).view(1, 2, 1, 1, 1).expand(1, 2, 1, 256, 256)
    merged = Viewports(poses, 80, 256).merge(crops, (128, 256))[0, 0].numpy()
    local = np.stack([sphere_rays(128) @ camera(*pose) for pose in poses])
    covers = np.abs(local[..., 1:]).max(-1) <= local[..., 0] * np.tan(np.radians(40))
    expected = (covers[0] + 3 * covers[1]) / np.maximum(covers.sum(0), 1)
    assert set(np.unique(expected)) == {0, 1, 2, 3}
    np.testing.assert_allclose(merged, expected, atol=1e-6)


def test_feathering_weights_by_a_cosine_window_and_leaves_holes_empty():
    poses = [(170, 10, 0), (-150, 30, 20)]
    crops = torch.tensor([1.0, 3.0]).view(1, 2, 1, 1, 1).expand(1, 2, 1, 16, 32)
    merged = Viewports(poses, 80, 64, feather=True).merge(crops, (128, 256))[0, 0].numpy()
    local = np.stack([sphere_rays(128) @ camera(*pose) for pose in poses])
    places = np.abs(local[..., 1:]) / np.maximum(local[..., :1], 1e-9) / np.tan(np.radians(40))
    weights = np.cos(np.minimum(places / [1 + 1 / 32, 1 + 1 / 16], 1) * np.pi / 2).prod(-1)
    covered = (places.max(-1) <= 1).any(0)
    np.testing.assert_allclose(merged[covered], ((weights[0] + 3 * weights[1]) / weights.sum(0))[covered], atol=1e-3)
    assert not merged[~covered].any()


@pytest.mark.parametrize(("layout", "fov", "merged_fov"), [("grid", 120, None), ("grid", 140, 110), ("cube", 90, None)])
def test_feathering_shows_no_line_where_views_disagree(layout, fov, merged_fov):
    views = Viewports(**view_sets(layout, 90, fov, 16, merged_fov, feather=True).settings)
    crops = (torch.arange(6.0) % 2).view(1, 6, 1, 1, 1).expand(1, 6, 1, 8, 8)
    merged = views.merge(crops, (256, 512))
    assert views.feather
    assert max(merged.diff(dim=-1).abs().max(), merged.diff(dim=-2).abs().max()) < 0.15


def test_the_seam_is_read_from_both_sides():
    panorama = torch.zeros(1, 1, 64, 128)
    panorama[..., 0], panorama[..., -1] = 1, 8
    assert Viewports([(180, 0)], 1, 1).extract(panorama).item() == pytest.approx(4.5, abs=1e-3)


def test_the_sky_does_not_reach_the_floor():
    panorama = torch.zeros(1, 1, 256, 512)
    panorama[..., :128, :] = 1
    up, down = Viewports([(0, 90), (0, -90)], 90, 16).extract(panorama)[0]
    assert up.min() == pytest.approx(1)
    assert down.max() == 0


def test_shrinking_views_are_antialiased():
    stripes = (torch.arange(2048) // 2 % 2).float()
    panorama = ((stripes[:1024, None] + stripes) % 2)[None, None]
    poses = [(0, 0), (180, 40), (0, 90)]
    assert Viewports(poses, 90, 64).extract(panorama).std() < 0.01
    assert Viewports(poses, 90, 64, antialias=False).extract(panorama).std() > 0.2


def test_meridians_do_not_alias_where_they_crowd_at_the_pole():
    spokes = (torch.arange(512) // 2 % 2).float().expand(1, 1, 256, 512)
    view = Viewports([(0, 90)], 20, 40).extract(spokes)
    assert view[..., 5:-5, 5:-5].std() < 0.02


def test_pictures_and_channels_stay_apart():
    views, panoramas = cube(size=16), torch.rand(3, 2, 32, 64)
    crops = views.extract(panoramas)
    torch.testing.assert_close(crops[2, :, 1], views.extract(panoramas[2:, 1:])[0, :, 0])
    torch.testing.assert_close(crops, views.extract(panoramas.clone().requires_grad_()))
    torch.testing.assert_close(views.merge(crops, (16, 32))[1], views.merge(crops[1:2], (16, 32))[0])


def test_streaming_in_chunks_changes_nothing():
    views, panoramas = cube(45, size=16), torch.rand(2, 1, 32, 64)
    streamed = views.merge(views.stream(panoramas, views.chunks(5)), (32, 64))
    torch.testing.assert_close(streamed, views.merge(views.extract(panoramas), (32, 64)))


@pytest.mark.parametrize("views", [Viewports([(170, 60, 10), (0, -90)], 100, (3, 4)), WholePanorama(4, 2)])
def test_gradients_are_right_even_after_inference_mode(views):
    def round_trip(panorama):
        return views.merge(views.extract(panorama), (5, 10))

    panorama = torch.rand(1, 1, 6, 12, dtype=torch.float64, requires_grad=True)
    with torch.inference_mode():
        round_trip(panorama.detach())
    assert torch.autograd.gradcheck(round_trip, panorama)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.bfloat16, torch.float64])
def test_dtype_and_range_are_kept(dtype):
    views = cube(size=8)
    merged = views.merge(views.extract(torch.full((1, 3, 64, 128), 200, dtype=dtype)), (16, 32))
    assert merged.dtype == dtype
    torch.testing.assert_close(merged.float(), torch.full((1, 3, 16, 32), 200.0))


def test_mixed_precision_does_not_round_the_geometry():
    panorama = ray_panorama(256)
    with torch.autocast("cpu", torch.bfloat16):
        views = cube(45, size=32).half()
        lowered = views.merge(views.extract(panorama), (64, 128))
    exact = cube(45, size=32)
    assert torch.equal(lowered, exact.merge(exact.extract(panorama), (64, 128)))


def test_geometry_is_built_once(monkeypatch):
    views, panorama = cube(size=8), torch.rand(1, 1, 16, 32)
    first = views.merge(views.extract(panorama), (16, 32))
    monkeypatch.setattr(Footprints, "_places", None)
    monkeypatch.setattr("omnisal.sphere.viewports.to_directions", None)
    assert torch.equal(first, views.merge(views.extract(panorama), (16, 32)))
    assert copy.deepcopy(views)._cache.bytes == 0


@pytest.mark.parametrize("budget", [1_000, 20_000])
def test_a_full_cache_changes_no_result(monkeypatch, budget):
    crops = torch.rand(1, 24, 1, 8, 8)
    expected = cube(45, size=8).merge(crops, (16, 32))
    monkeypatch.setattr(cache, "BUDGET_BYTES", budget)
    views = cube(45, size=8)
    for size in ((16, 32), (8, 16), (16, 32)):
        merged = views.merge(crops, size)
        assert views._cache.bytes <= budget
    assert torch.equal(merged, expected)


@pytest.mark.parametrize("name", COVERING)
def test_a_projected_point_lies_in_the_pixel_that_shows_it(name):
    views = COVERING[name]()
    points = torch.rand(200, 2) * torch.tensor([360, 180]) - torch.tensor([180, 90])
    positions, crops = views.project(points), channels_last(views.extract(ray_panorama(512))[0])
    assert positions.isfinite().all(-1).any(0).all()
    for position, crop in zip(positions, crops, strict=True):
        shown = position.isfinite().all(-1)
        x, y = (position[shown] * torch.tensor(views.size[::-1])).long().T.numpy()
        assert degrees_between(crop[y, x], unit_vectors(*points[shown].T.numpy())).max() < 0.9


@pytest.mark.parametrize("name", COVERING)
def test_pixel_directions_are_what_the_views_show(name):
    views = COVERING[name]()
    claimed = unit_vectors(*views.pixel_directions().movedim(-1, 0).numpy())
    assert degrees_between(claimed, channels_last(views.extract(ray_panorama(512))[0])).max() < 0.05


def test_a_cube_counts_each_fixation_once():
    points = torch.randn(500, 2) * torch.tensor([200, 25])
    assert count_points(cube().project(points), (7, 9)).sum() == 500


def test_points_fall_in_the_pixel_that_the_protocol_names():
    points = torch.tensor([[-180.0, 90], [180, -90], [0, 0], [0, 0], [torch.nan, 0]])
    counts = count_points(to_unit_square(points), (4, 8))
    assert (counts[0, 0], counts[3, 0], counts[2, 4], counts.sum()) == (1, 1, 2, 4)


@pytest.mark.parametrize(("step", "count"), [(90, 6), (45, 24), (30, 54), (10, 486), (40, 54)])
def test_turned_cubes(step, count):
    views = cube(step)
    assert len(views) == count
    faces = np.array([camera(*pose)[:, 0] for pose in views.poses]).reshape(-1, 6, 3)
    assert np.allclose(np.sort(faces @ faces.transpose(0, 2, 1), -1), [-1, 0, 0, 0, 0, 1])
    points = torch.randn(100, 2) * 40
    assert views.project(points).isfinite().all(-1).sum(0).median() == count // 6


@pytest.mark.parametrize(("step", "count"), [(90, 6), (60, 14), (45, 26), (30, 62), (22.5, 114)])
def test_direction_grids(step, count):
    assert len(set(direction_grid(step).poses)) == count


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda: Viewports([(0, 0)], 180, 8), "fov"),
        (lambda: Viewports([(0, 0)], 90, 0), "size"),
        (lambda: Viewports([], 90, 8), "directions"),
        (lambda: Viewports([0, 0], 90, 8), "directions"),
        (lambda: Viewports([(0, float("nan"))], 90, 8), "directions"),
        (lambda: direction_grid(50), "step"),
        (lambda: cube(0), "step"),
        (lambda: cube().extract(np.zeros((1, 3, 8, 16))), "^panoramas must be a tensor"),
        (lambda: cube().merge(np.zeros((1, 6, 1, 8, 8)), (8, 16)), "^crops must be a tensor"),
        (lambda: cube().project(np.zeros((1, 2))), "^directions must be a tensor"),
        (lambda: cube().extract(torch.zeros(3, 8, 16)), "panoramas"),
        (lambda: cube().merge(torch.zeros(1, 5, 1, 8, 8), (8, 16)), "6 views, not 5"),
        (lambda: cube().merge(torch.zeros(1, 7, 1, 8, 8), (8, 16)), "6 views, not 7"),
    ],
)
def test_nonsense_is_refused_by_name(build, named):
    with pytest.raises(ValueError, match=named):
        build()


@pytest.mark.parametrize("wrap", [torch.tensor, np.array])
def test_numbers_may_come_as_tensors_or_arrays(wrap):
    views = Viewports(wrap([[10, 20]]), wrap(90.0), wrap(8), merged_fov=wrap(60.0))
    assert repr(views.settings) == repr(Viewports([(10, 20)], 90.0, 8, merged_fov=60.0).settings)
    assert WholePanorama(wrap(8)).size == (8, 16)


def test_work_grows_with_the_views_even_when_nothing_can_be_kept(monkeypatch):
    monkeypatch.setattr(cache, "BUDGET_BYTES", 0)
    reached, reach = [], Footprints._places
    monkeypatch.setattr(Footprints, "_places", lambda *arguments: reached.append(1) or reach(*arguments))
    cube(45, size=8).merge(torch.rand(1, 24, 1, 8, 8), (16, 32))
    assert len(reached) == 2 * 24


def test_streaming_keeps_no_more_geometry_for_more_views(monkeypatch):
    monkeypatch.setattr(cache, "STREAMED_BYTES", 50_000)
    for step in (30, 10):
        views = cube(step, size=8)
        views.merge(views.stream(torch.rand(1, 1, 16, 32), views.chunks(6)), (16, 32))
        assert 40_000 < views._cache.bytes <= 50_000

import numpy as np
import pytest
import torch

from omnisal.sphere import Strip
from omnisal.sphere.strip import strips
from tests.helpers import channels_last, degrees_between, ray_panorama, sphere_rays, unit_vectors


def random_strip(seed, whole):
    rng = np.random.default_rng(seed)
    height, count = 2 * int(rng.integers(24, 48)), int(rng.integers(1, 7))
    columns = int(2 * height / count * rng.uniform(1.1, 1.9))
    return Strip(height, (height if whole else 2 * int(rng.integers(8, height // 3)), columns), count)


@pytest.mark.parametrize("seed", range(8))
def test_each_pixel_shows_the_direction_that_it_claims(seed):
    strip = random_strip(seed, seed % 2)
    shown, claimed = channels_last(strip.extract(ray_panorama(192))[0]), strip.pixel_directions().numpy()
    assert degrees_between(shown, unit_vectors(claimed[..., 0], claimed[..., 1])).max() < 0.05


@pytest.mark.parametrize("seed", range(8))
def test_merging_puts_each_direction_back_from_any_resolution(seed):
    strip = random_strip(seed, seed % 2)
    claimed = strip.pixel_directions((60, 200)).numpy()
    crops = torch.tensor(unit_vectors(claimed[..., 0], claimed[..., 1])).movedim(-1, 1)[None]
    merged = channels_last(strip.merge(crops, (40, 80))[0])
    covered = np.linalg.norm(merged, axis=-1) > 0.5
    assert covered[19:21].all()
    assert degrees_between(merged, sphere_rays(40))[covered].max() < 0.5


def test_a_whole_strip_keeps_a_constant_and_a_band_fades_to_nothing():
    whole, band = Strip(64, (64, 80), 2), Strip(90, (30, 60), 4)
    torch.testing.assert_close(whole.merge(torch.ones(1, 2, 1, 5, 7), (32, 64)), torch.ones(1, 1, 32, 64))
    merged = band.merge(torch.ones(1, 4, 1, 5, 7), (180, 360))[0, 0]
    assert merged[:60].max() == merged[120:].max() == pytest.approx(0, abs=1e-5)
    assert merged[80:100].min() > 0.85
    assert merged.std(1).max() < 1e-5


@pytest.mark.parametrize("strip", [Strip(64, (64, 160), 1), Strip(64, (64, 48), 4)], ids=["seam", "windows"])
def test_windows_that_disagree_leave_no_line(strip):
    ramps = torch.linspace(0, 1, 64).expand(1, len(strip), 1, 8, 64)
    row = strip.merge(ramps, (360, 720))[0, 0, 180]
    assert (row - row.roll(1)).abs().max() < 0.02


def test_projecting_inverts_the_pixel_directions():
    strip = Strip(64, (32, 48), 4)
    positions = strip.project(strip.pixel_directions((2, 4), [0]).view(-1, 2))
    expected = torch.cartesian_prod(torch.tensor([0.25, 0.75]), torch.arange(0.125, 1, 0.25)).flip(-1)
    torch.testing.assert_close(positions[0], expected)
    assert positions[2].isnan().all()


@pytest.mark.parametrize(
    "scales",
    [
        [],
        [{"height": 64, "size": [32, 160]}],
        [{"height": 64, "size": [64, 43], "count": 3}],
        [{"height": 64, "size": [64, 160]}, {"height": 64, "size": [31, 160]}],
        [{"height": 64, "size": [64, 160], "fov": 90}],
    ],
)
def test_scales_with_holes_or_unknown_keys_are_refused(scales):
    with pytest.raises(ValueError, match=r"^scales must"):
        strips(scales)

import numpy as np
import pytest
import torch

from omnisal.sphere import area_weights, gaussian_blur, resize, rotate, sum_of_gaussians, to_density
from tests.helpers import DEVICES, camera, channels_last, degrees_between, ray_panorama, sphere_rays, unit_vectors


def test_area_weights_are_the_solid_angles_of_the_pixels():
    edges = np.sin(np.linspace(np.pi / 2, -np.pi / 2, 10))
    np.testing.assert_allclose(area_weights((9, 18)).sum(1), -np.diff(edges) / 2, rtol=1e-6)


def test_a_density_has_mean_one_and_an_empty_map_stays_empty():
    upper_cap = torch.zeros(2, 6, 12)
    upper_cap[0, :2] = 5
    density = to_density(upper_cap)
    assert density[0].max() == pytest.approx(4)
    assert density[1].eq(0).all()


@pytest.mark.parametrize("size", [(64, 128), (100, 200), (37, 75), (400, 800)])
def test_resizing_keeps_directions_at_the_seam_and_the_poles(size):
    assert degrees_between(channels_last(resize(ray_panorama(128)[0], size)), sphere_rays(*size)).max() < 0.05


def test_resizing_commutes_with_turning():
    noise = torch.rand(48, 96)
    torch.testing.assert_close(resize(noise.roll(12, -1), (32, 64)), resize(noise, (32, 64)).roll(8, -1))


@pytest.mark.parametrize("seed", range(4))
def test_rotation_follows_the_camera_and_can_be_undone(seed):
    pose = np.random.default_rng(seed).uniform(-180, 180, 3).tolist()
    turned = rotate(ray_panorama(128)[0], *pose)
    assert degrees_between(channels_last(turned), sphere_rays(128) @ camera(*pose).T).max() < 0.05
    assert degrees_between(channels_last(rotate(turned, *pose, inverse=True)), sphere_rays(128)).max() < 0.05


@pytest.mark.parametrize("sigma", [1.0, 3.34, 40.0])
def test_gaussians_follow_great_circle_distance(sigma):
    points = np.array([(179.5, 0), (20, 89), (-60, -70), (0, -90), (179.5, 0)])
    distances = degrees_between(sphere_rays(90)[..., None, :], unit_vectors(*points.T))
    expected = np.exp(-(distances**2) / (2 * sigma**2)).sum(-1)
    np.testing.assert_allclose(sum_of_gaussians(torch.tensor(points), (90, 180), sigma), expected, atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("height", "sigma"), [(24, 5.0), (25, 12.0), (32, 25.0)])
def test_blur_matches_the_sum_over_all_pixels(height, sigma, device):
    noise, rays = torch.rand(height, 2 * height) ** 8, sphere_rays(height).reshape(-1, 3)
    kernel = np.exp(-(degrees_between(rays[:, None], rays) ** 2) / (2 * sigma**2)) * np.hypot(rays[:, 0], rays[:, 1])
    expected = kernel @ noise.flatten().numpy() / kernel.sum(1)
    np.testing.assert_allclose(gaussian_blur(noise.to(device), sigma).cpu().flatten(), expected, atol=1e-4)


def test_blur_keeps_mass_and_sign_and_keeps_the_poles_apart():
    spike = torch.zeros(128, 256)
    spike[0, 0] = 1e6
    blurred = gaussian_blur(spike, 4)
    weights = area_weights((128, 256))
    assert (blurred * weights).sum().item() == pytest.approx((spike * weights).sum().item(), rel=0.01)
    assert blurred.min() == 0
    assert blurred[64:].max() == 0


def test_blur_has_the_right_gradient():
    maps = torch.rand(6, 12, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda values: gaussian_blur(values, 25), maps)

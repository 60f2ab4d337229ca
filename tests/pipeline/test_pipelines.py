import numpy as np
import pytest
import torch

from omnisal.nets.bias import LearntBias, MeanMapBias, equator_bias
from omnisal.nets.planar import PlanarNet
from omnisal.nets.readout import ReadoutNet
from omnisal.nets.two_scale import TwoScaleNet
from omnisal.pipeline import chunks
from omnisal.pipeline.branch import Branch
from omnisal.pipeline.combinator import Combinator
from omnisal.pipeline.description import describe, rebuild
from omnisal.pipeline.fusion import Fusion
from omnisal.pipeline.integrator import Integrator
from omnisal.sphere import Viewports, WholePanorama, cube, direction_grid, to_density
from omnisal.sphere.view_sets import view_sets
from tests.helpers import channels_last, degrees_between, ray_panorama, view_rays


class Channel(PlanarNet):
    """Saliency is one colour channel, so a pipeline should give its input back."""

    feature_channels = 3

    def __init__(self, channel=0):
        super().__init__()
        self.channel, self.largest_batch = channel, 0

    settings = property(lambda self: {"channel": self.channel})

    def features(self, images):
        self.largest_batch = max(self.largest_batch, len(images))
        return images

    def head(self, features):
        return features[:, self.channel, None]


SMOOTH = ray_panorama(64) / 3 + 0.5


def pipelines():
    grids, cubes = view_sets("grid", 60, [100, 120], 32), view_sets("cube", 45, [90, 120, 360], 32, 90)
    two_scale, sizes = TwoScaleNet("test_resnet", level=-2, upsample=2), {"panorama_height": 64, "map_height": 16}
    branch = Branch(two_scale, cubes[1], MeanMapBias(8), **sizes)
    return [
        branch,
        *(Integrator(two_scale, grids, arch, 4, equator_bias(grids), **sizes) for arch in (1, 4)),
        Combinator(ReadoutNet("test_resnet", width=4), cubes, 4, **sizes),
        Fusion([branch, Branch(two_scale, WholePanorama(32), panorama_height=32, map_height=8)], [0.7, 0.3]),
    ]


@pytest.mark.parametrize("number", range(5))
def test_a_map_depends_neither_on_batching_nor_on_being_rebuilt(number, monkeypatch):
    pipeline, panoramas = pipelines()[number].eval(), torch.rand(2, 3, 64, 128)
    with torch.no_grad():
        together = pipeline(panoramas)
        copy = rebuild(describe(pipeline)).eval()
        copy.load_state_dict(pipeline.state_dict())
        monkeypatch.setattr(chunks, "PREDICTION_PIXELS", 1)
        torch.testing.assert_close(copy(panoramas[1:]), together[1:], atol=1e-4, rtol=1e-4)
    assert together.std() > 0


def test_486_views_pass_through_the_net_in_batches_no_larger_than_54_do(monkeypatch):
    monkeypatch.setattr(chunks, "PREDICTION_PIXELS", 10 * 32 * 32)
    for step in (30, 10):
        branch = Branch(Channel(), cube(step, size=32), map_height=16)
        torch.testing.assert_close(branch(SMOOTH), to_density(ray_panorama(16)[:, 0] / 3 + 0.5), atol=0.01, rtol=0)
        assert branch.net.largest_batch == 10


def test_only_the_central_90_degrees_of_a_wide_face_are_merged():
    crops = torch.ones(1, 6, 1, 64, 64)
    crops[..., 12:-12, 12:-12] = 5
    assert view_sets("cube", 90, 120, 64, 90).merge(crops, (32, 64)).min() == pytest.approx(5)
    assert view_sets("cube", 90, 120, 64).merge(crops, (32, 64)).min() < 4


def test_narrow_cubes_cover_the_sphere():
    assert cube(30, 60, 8).covers_sphere()
    assert not cube(90, 60, 8).covers_sphere()


def test_a_wide_view_is_cropped_to_the_rays_of_the_narrow_one():
    narrow, wide = (Viewports([(20, 50)], fov, 192) for fov in (100, 140))
    cropped = wide.narrow(wide.extract(ray_panorama(256))[0], narrow)[0]
    assert degrees_between(channels_last(cropped), view_rays((20, 50), (100, 100), (192, 192))).max() < 0.05


@pytest.mark.parametrize("arch", [1, 2, 3, 4])
def test_the_integrator_keeps_the_scale_between_directions(arch):
    integrator = Integrator(Channel(), view_sets("grid", 45, [120, 100, 110], 48), arch, 4, map_height=32).eval()
    torch.testing.assert_close(integrator.saliency(SMOOTH), ray_panorama(32)[:, :1] / 3 + 0.5, atol=0.005, rtol=0)
    torch.testing.assert_close(integrator.attention_maps(SMOOTH).sum(1), torch.ones(1, 32, 64))


@pytest.mark.parametrize(("step", "elevations"), [(45, 5), (60, 4), (30, 7)])
def test_each_view_takes_the_bias_of_its_elevation(step, elevations):
    views = direction_grid(step, size=4)
    bias = equator_bias(views)
    assert bias.gains.shape == (elevations, 20, 20)
    bias.gains.data *= torch.linspace(90, -90, elevations).view(-1, 1, 1)
    (maps,) = Branch(Channel(), views, bias).view_maps([torch.ones(1, len(views), 3, 4, 4)], [views], range(len(views)))
    np.testing.assert_allclose(maps[0, :, 0, 1, 2].detach(), [max(pitch, 0) for _, pitch, _ in views.poses], atol=1e-4)


def test_a_single_bias_serves_every_view():
    bias = LearntBias(size=1)
    bias.gains.data.fill_(3)
    assert bias.in_views(torch.ones(1, 2, 1, 2, 2), [90, -45]).unique().tolist() == [3]


def test_equation_9_scales_each_map_to_its_maximum_first():
    panorama = torch.zeros(1, 3, 2, 4)
    panorama[0, 0, 0, :2], panorama[0, 1, 0, 1:3], panorama[0, 2, 0] = 0.1, 1, torch.tensor([0, 0.5, 0.25, 0])
    branches = [Branch(Channel(each), WholePanorama(2), panorama_height=2, map_height=2) for each in range(3)]
    assert Fusion(branches, [0.2, 0.5, 0.3]).saliency(panorama)[0, 0, 0].tolist() == pytest.approx([0.2, 1, 0.65, 0])


def test_recomputing_activations_changes_no_gradient(monkeypatch):
    combinator, panoramas, gradients = pipelines()[3], torch.rand(1, 3, 64, 128), []
    for pixels in (2**20, 5 * 32 * 32):
        monkeypatch.setattr(chunks, "TRAINING_PIXELS", pixels)
        crops = [views.extract(panoramas) for views in combinator.view_sets]
        firsts = [next(net.backbone.parameters()) for net in combinator.nets]
        gradients.append(torch.autograd.grad(combinator.from_crops(crops, combinator.view_sets).square().sum(), firsts))
    assert all(gradient.abs().max() > 0 for gradient in gradients[0])
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)

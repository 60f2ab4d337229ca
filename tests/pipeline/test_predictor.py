from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image

import omnisal
from omnisal.errors import UserError
from omnisal.nets import precision
from omnisal.pipeline.base import Pipeline
from omnisal.pipeline.predictor import Predictor
from omnisal.sphere import WholePanorama, cube, gaussian_blur
from tests.helpers import SHARED, camera, needs_data, sphere_rays
from tests.io.gpano import crop_tags, save_tagged

SIZE = (96, 192)
AREA = np.sin((np.arange(96)[:, None] + 0.5) / 96 * np.pi) * np.ones(SIZE)


class Echo(Pipeline):
    """Gives back the red channel, and keeps what it saw."""

    def saliency(self, panoramas):
        self.seen = panoramas[0].permute(1, 2, 0).numpy()
        return panoramas[:, :1]


@pytest.fixture
def echo():
    return Predictor(Echo(96, 96), "cpu")


def coloured(rays):
    return np.rint(rays * 100 + 128).astype(np.uint8)


def density(values):
    return values / np.average(values, weights=AREA)


def cc(a, b):
    covariance = np.cov(a.ravel(), b.ravel(), aweights=AREA.ravel())
    return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])


@pytest.mark.parametrize(("pitch", "roll"), [(20, 0), (0, 20), (-35, 50), (80, -170)])
def test_the_net_sees_a_level_picture_and_the_map_lines_up_with_the_file(echo, tmp_path, pitch, roll):
    tilted = coloured(sphere_rays(96) @ camera(0, pitch, roll).T)
    tags = {"PoseHeadingDegrees": 100, "PosePitchDegrees": pitch, "PoseRollDegrees": roll}
    saliency = echo.predict(save_tagged(tmp_path / "a.webp", tilted, tags), SIZE)
    np.testing.assert_allclose(echo.pipeline.seen * 255, coloured(sphere_rays(96)), atol=1.5)
    np.testing.assert_allclose(saliency, density(tilted[..., 0]), atol=0.015)


def test_the_pose_follows_gpanos_own_rotation(echo, tmp_path):
    """Its axes are x right, y forward, z up, and a ray of the picture points along Rx(pitch) Ry(roll) ray."""
    (cos_p, cos_r), (sin_p, sin_r) = np.cos(np.radians([25, 40])), np.sin(np.radians([25, 40]))
    turn = np.array([[1, 0, 0], [0, cos_p, -sin_p], [0, sin_p, cos_p]]) @ [
        [cos_r, 0, sin_r],
        [0, 1, 0],
        [-sin_r, 0, cos_r],
    ]
    rays = sphere_rays(96)[..., [1, 0, 2]] * [-1, 1, 1]
    tags = {"PosePitchDegrees": 25, "PoseRollDegrees": 40}
    echo.predict(save_tagged(tmp_path / "a.webp", coloured(rays @ turn.T), tags))
    np.testing.assert_allclose(echo.pipeline.seen * 255, coloured(rays), atol=1.5)


@pytest.mark.parametrize("pose", [{}, {"PosePitchDegrees": 15, "PoseRollDegrees": -30}])
def test_a_crop_across_the_seam_is_a_density_that_is_zero_outside(echo, tmp_path, pose):
    whole, shown = coloured(sphere_rays(96)), np.zeros(SIZE, bool)
    rows, columns = np.arange(20, 70)[:, None], np.arange(150, 250) % 192
    shown[rows, columns] = True
    path = save_tagged(tmp_path / "a.webp", whole[rows, columns], crop_tags(150, 20, 100, 50, 96) | pose)
    saliency = echo.predict(path, SIZE)
    np.testing.assert_array_equal(saliency > 0, shown)
    np.testing.assert_allclose(saliency, density(whole[..., 0] * shown), rtol=0.06)
    np.testing.assert_array_equal(echo.predict(path, (288, 576)) > 0, shown.repeat(3, 0).repeat(3, 1))
    assert echo.predict(path, (1, 2)).mean() == pytest.approx(1)


def test_the_map_is_zero_where_the_picture_is_transparent(echo):
    alpha = np.full(SIZE, 255, np.uint8)
    alpha[80:] = 0
    saliency = echo.predict(np.dstack([np.full((*SIZE, 3), 200, np.uint8), alpha]), SIZE)
    np.testing.assert_allclose(saliency, density(alpha), rtol=1e-5)
    np.testing.assert_allclose(echo.pipeline.seen, 200 / 255, rtol=1e-5)


def test_stereo_is_an_argument(echo):
    eye = coloured(sphere_rays(96))
    np.testing.assert_array_equal(echo.predict(np.vstack([eye, 255 - eye]), stereo="top-bottom"), echo.predict(eye))
    with pytest.raises(UserError, match="stereo must be"):
        echo.predict(eye, stereo="over-under")


@needs_data("panoramas")
@pytest.mark.parametrize("name", ["plain-lake.jpg", "resized-stale-gpano-veste.jpg"])
def test_the_middle_rows_give_nearly_the_whole_pictures_map(tmp_path, name):
    whole, model = np.array(Image.open(SHARED / "panoramas" / name).resize((1536, 768))), omnisal.load("fast", "cpu")
    crop = save_tagged(tmp_path / "a.jpg", whole[128:640], crop_tags(0, 128, 1536, 512, 768))
    assert cc(model.predict(crop, SIZE), model.predict(whole, SIZE)) > 0.9


def test_tensors_and_a_bare_height_are_taken(echo):
    array = coloured(sphere_rays(96))
    tensor, expected = torch.tensor(array), echo.predict(array, (8, 16))
    for picture in (tensor, tensor.permute(2, 0, 1), (tensor.permute(2, 0, 1) / 255).requires_grad_()):
        np.testing.assert_array_equal(echo.predict(picture, (8, 16)), expected)
    for size in (8, np.int64(8), torch.tensor(8), np.array([8, 16]), [8.0, 16.0]):
        np.testing.assert_array_equal(echo.predict(array, size), expected)


@pytest.mark.parametrize("size", [0, 8.5, (8.5, 17), (8, 8), (8, 16, 3), "8x16", None])
def test_other_sizes_are_explained(echo, size):
    with pytest.raises(UserError, match=r"^size must be H×2H"):
        echo.predict(np.zeros((8, 16)), size)


def test_other_pictures_are_explained(echo):
    for picture, advice in ((BytesIO(), "PIL.Image.open"), (torch.zeros(2, 3, 8, 16), "H×W×3")):
        with pytest.raises(UserError, match=advice):
            echo.predict(picture)


@pytest.mark.parametrize(
    ("asked", "prefers", "native", "dtype"),
    [
        ("auto", True, True, torch.bfloat16),
        ("auto", True, False, torch.float32),
        ("auto", False, True, torch.float32),
        ("float32", True, True, torch.float32),
        ("bfloat16", False, False, torch.bfloat16),
    ],
)
def test_precision_reaches_the_net(monkeypatch, asked, prefers, native, dtype):
    class Convolving(Pipeline):
        prefers_bfloat16 = prefers

        def saliency(self, panoramas):
            self.made = torch.conv2d(panoramas, torch.ones(1, 3, 1, 1))
            return self.made

    monkeypatch.setattr(precision, "has_native_bfloat16", lambda _: native)
    model = Predictor(Convolving(8, 8), "cpu", precision=asked)
    assert model.predict(coloured(sphere_rays(8))).dtype == np.float32
    assert model.pipeline.made.dtype == dtype


def test_geometry_stays_in_float32_under_bfloat16():
    panoramas = torch.rand(2, 3, 96, 192, generator=torch.Generator().manual_seed(0))
    for views in (cube(90, 100, 16), WholePanorama(32, 4)):
        expected = gaussian_blur(views.merge(views.extract(panoramas), (48, 96)), 5)
        with precision.running_in("bfloat16", panoramas.device):
            assert torch.equal(gaussian_blur(views.merge(views.extract(panoramas), (48, 96)), 5), expected)


def test_other_precisions_are_explained():
    with pytest.raises(UserError, match=r"^precision must be one of auto, float32, bfloat16, not 'half'"):
        omnisal.load("fast", "cpu", "half")

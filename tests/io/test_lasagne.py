"""The authors' networks are written out here in NumPy and SciPy, with Lasagne's conventions."""

import zipfile

import numpy as np
import pytest
import torch
from scipy.signal import convolve2d
from scipy.special import expit

from omnisal.errors import UserError
from omnisal.io import lasagne
from omnisal.io.lasagne import read_discriminator, read_generator
from omnisal.nets.salgan import SalGAN

ENCODER = [64, 64, "pool", 128, 128, "pool", 256, 256, 256, "pool", 512, 512, 512, "pool", 512, 512, 512]
DECODER = [512, 512, 512, "up", 512, 512, 512, "up", 256, 256, 256, "up", 128, 128, "up", 64, 64]


def convolve(maps, kernels, bias):
    """True convolution: tap (i, j) moves the picture down by i and right by j, and the middle of the sum is kept."""
    (_, height, width), side = maps.shape, kernels.shape[-1]
    full = np.zeros((len(kernels), height + side - 1, width + side - 1))
    for i, j in np.ndindex(side, side):
        full[:, i : i + height, j : j + width] += np.tensordot(kernels[:, :, i, j], maps, 1)
    return full[:, side // 2 :, side // 2 :][:, :height, :width] + bias[:, None, None]


def pool(maps, side):
    return maps.reshape(len(maps), maps.shape[1] // side, side, -1, side).max((2, 4))


def authors_generator(arrays, rgb):
    layers = zip(arrays[::2], arrays[1::2], strict=True)
    maps = rgb[::-1] - np.array([103.939, 116.779, 123.68])[:, None, None]
    for index, step in enumerate(ENCODER + DECODER):
        if step == "pool":
            maps = pool(maps, 2)
        elif step == "up":
            maps = maps.repeat(2, 1).repeat(2, 2)
        else:
            kernels, bias = next(layers)
            maps = convolve(maps, kernels[..., ::-1, ::-1] if index < len(ENCODER) else kernels, bias).clip(0)
    return expit(convolve(maps, *next(layers)))


def authors_discriminator(a, rgb, saliency):
    def normalised(v, bias, g):
        return v * (g / np.sqrt(1e-6 + (v**2).sum((1, 2, 3))))[:, None, None, None], bias

    maps = convolve(np.concatenate([saliency, rgb]), *a[0:2]).clip(0)
    maps = pool(convolve(maps, *a[2:4]).clip(0), 4)
    maps = pool(convolve(convolve(maps, *a[4:6]).clip(0), *a[6:8]).clip(0), 2)
    maps = pool(convolve(convolve(maps, *normalised(*a[8:11])).clip(0), *normalised(*a[11:14])).clip(0), 2)
    return expit(np.tanh(np.tanh(maps.ravel() @ a[14] + a[15]) @ a[16] + a[17]) @ a[18] + a[19])


def random_layer(rng, outputs, inputs, side):
    kernels = rng.standard_normal((outputs, inputs, side, side), np.float32) * (2 / inputs / side**2) ** 0.5
    return [kernels, 0.1 * rng.standard_normal(outputs, np.float32)]


def saved(path, arrays):
    # Stored in the order of their names as text, in which arr_10 comes before arr_2.
    np.savez(path, **dict(sorted((f"arr_{index}", array) for index, array in enumerate(arrays))))
    return path


@pytest.fixture
def discriminator_arrays():
    rng, arrays = np.random.default_rng(0), []
    for shape in [(3, 4, 1), (32, 3, 3), (64, 32, 3), (64, 64, 3)]:
        arrays += random_layer(rng, *shape)
    arrays[0][:, 1:] /= 255
    for length in (1, 1e-3):  # So short that the 1e-6 under the root counts.
        kernels, bias = random_layer(rng, 64, 64, 3)
        arrays += [kernels * length, bias, rng.uniform(0.5, 1.5, 64)]
    for inputs, outputs in [(12288, 100), (100, 2), (2, 1)]:
        arrays += [rng.normal(0, inputs**-0.5, (inputs, outputs)), rng.normal(0, 0.1, outputs)]
    return arrays


def test_the_reference_convolution_is_scipys():
    rng = np.random.default_rng(0)
    maps, (kernels, bias) = rng.random((2, 5, 7)), random_layer(rng, 3, 2, 3)
    expected = [sum(convolve2d(maps[i], kernels[o, i], "same") for i in range(2)) + bias[o] for o in range(3)]
    np.testing.assert_allclose(convolve(maps, kernels, bias), expected, atol=1e-12)


@torch.no_grad()
def test_the_generator_matches_true_convolution(tmp_path):
    rng = np.random.default_rng(0)
    channels = [3, *(step for step in ENCODER + DECODER if isinstance(step, int))]
    arrays = [a for i in range(len(channels) - 1) for a in random_layer(rng, channels[i + 1], channels[i], 3)]
    arrays += random_layer(rng, 1, 64, 1)
    arrays[0] /= 100
    images = torch.rand(1, 3, 32, 48)
    expected = authors_generator(arrays, 255 * images[0].double().numpy())

    net = read_generator(saved(tmp_path / "gen.npz", arrays))
    (tmp_path / "gen.npz").unlink()
    np.testing.assert_allclose(net(images)[0], expected, atol=2e-5)

    rebuilt = SalGAN(**net.settings)
    rebuilt.load_state_dict(net.state_dict())
    np.testing.assert_allclose(rebuilt(images)[0], expected, atol=2e-5)

    for layer in (net.decoder.uconv5_3, net.decoder.uconv1_1, net.backbone.model.features_0):
        layer.weight.copy_(layer.weight.flip(2, 3))
        assert np.abs(net(images)[0].numpy() - expected).max() > 0.01
        layer.weight.copy_(layer.weight.flip(2, 3))


@torch.no_grad()
def test_the_discriminator_matches_true_convolution(tmp_path, discriminator_arrays):
    images, saliency = torch.rand(1, 3, 192, 256), torch.rand(1, 1, 192, 256)
    expected = authors_discriminator(discriminator_arrays, 255 * images[0].double().numpy(), saliency[0].numpy())
    net = read_discriminator(saved(tmp_path / "discrim.npz", discriminator_arrays))
    np.testing.assert_allclose(net(images, saliency).sigmoid(), expected, atol=1e-6)

    unflipped = [array[..., ::-1, ::-1] if array.ndim == 4 else array for array in discriminator_arrays]
    net = read_discriminator(saved(tmp_path / "unflipped.npz", unflipped))
    assert abs(net(images, saliency).sigmoid().item() - expected.item()) > 1e-3


@pytest.mark.parametrize(
    ("index", "array", "message"),
    [
        (16, np.zeros((2, 100)), r"arr_16 has the shape \(2, 100\), not \(100, 2\)"),
        (3, np.zeros(1), r"arr_3 has the shape \(1,\), not \(32,\)"),
        (19, np.array([np.nan]), "arr_19 has values that are not finite"),
        (19, np.array([np.inf], np.float16), "arr_19 has values that are not finite"),
        (19, np.array([1e300]), "arr_19 has values that are not finite"),
        (19, np.array([1]), "arr_19 holds int64"),
        (19, np.array([{}]), "damaged, or not an .npz file of plain arrays"),
    ],
)
def test_a_wrong_array_is_refused(tmp_path, discriminator_arrays, index, array, message):
    discriminator_arrays[index] = array
    with pytest.raises(UserError, match=f"bad.npz: {message}"):
        read_discriminator(saved(tmp_path / "bad.npz", discriminator_arrays))


def test_files_of_other_networks_are_refused(tmp_path, discriminator_arrays):
    with pytest.raises(UserError, match="20 arrays, like a discriminator; a SalGAN generator has 54"):
        read_generator(saved(tmp_path / "a.npz", discriminator_arrays))
    with pytest.raises(UserError, match="54 arrays, like a generator; a SalGAN discriminator has 20"):
        read_discriminator(saved(tmp_path / "b.npz", [np.zeros(1)] * 54))
    with pytest.raises(UserError, match=r"arr_0 has the shape \(1,\), not \(64, 3, 3, 3\)"):
        read_generator(tmp_path / "b.npz")
    np.savez(tmp_path / "c.npz", *discriminator_arrays[:19], bias=np.zeros(1))
    with pytest.raises(UserError, match="has no arr_19"):
        read_discriminator(tmp_path / "c.npz")


def test_missing_damaged_and_oversized_files_are_refused(tmp_path, discriminator_arrays, monkeypatch):
    path = tmp_path / "weights.npz"
    with pytest.raises(UserError, match="no such weight file"):
        read_discriminator(path)
    whole = saved(path, discriminator_arrays).read_bytes()
    middle = len(whole) // 2
    for content in (b"", b"<html>Not found</html>", whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :]):
        path.write_bytes(content)
        with pytest.raises(UserError, match=r"weights\.npz: damaged"):
            read_discriminator(path)
    with zipfile.ZipFile(saved(path, discriminator_arrays[:19]), "a") as archive:
        archive.writestr("arr_19.npy", "text")
    with pytest.raises(UserError, match=r"weights\.npz: damaged"):
        read_discriminator(path)
    monkeypatch.setattr(lasagne, "MAX_BYTES", 2**20)
    with pytest.raises(UserError, match="unpacks to over 1 MB"):
        read_discriminator(saved(path, discriminator_arrays))

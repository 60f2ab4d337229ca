import pytest
import torch

from omnisal.nets.finish import OFFSET_GAIN, SphereFinish
from omnisal.sphere import gaussian_blur, sum_of_gaussians


def spot(yaw):
    return sum_of_gaussians(torch.tensor([[yaw, 20.0]]), (64, 128), 8.0)[None, None]


@pytest.mark.parametrize(("yaw", "degrees"), [(0, 5), (178, 5), (-90, -3)])
def test_the_offset_moves_a_spot_to_the_right_by_its_degrees(yaw, degrees):
    finish = SphereFinish(offset=True)
    finish.offset.data.fill_(degrees / OFFSET_GAIN)
    torch.testing.assert_close(finish(spot(yaw)), spot(yaw + degrees), atol=0.02, rtol=0)


def test_several_blurs_start_as_their_mean():
    expected = (spot(0) + gaussian_blur(spot(0), 10.0)) / 2
    torch.testing.assert_close(SphereFinish([0.0, 10.0])(spot(0)), expected)


def test_the_profile_starts_from_the_mean_map_only_once():
    finish, flat = SphereFinish(latitude_bands=8), torch.ones(1, 1, 64, 128)
    finish.start_profile(spot(0)[0, 0])
    started = finish(flat)[0, 0]
    assert 20 <= started[:, 0].argmax() <= 28
    assert (started == started[:, :1]).all()
    finish.start_profile(spot(0)[0, 0].flip(0))
    assert torch.equal(finish(flat)[0, 0], started)

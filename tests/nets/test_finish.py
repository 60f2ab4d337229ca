import pytest
import torch

from omnisal.nets.finish import OFFSET_GAIN, STRETCH_GAIN, SphereFinish
from omnisal.sphere import gaussian_blur, sum_of_gaussians


def spot(yaw, pitch=20.0):
    return sum_of_gaussians(torch.tensor([[yaw, pitch]]), (64, 128), 8.0)[None, None]


@pytest.mark.parametrize(("yaw", "degrees"), [(0, 5), (178, 5), (-90, -3)])
def test_the_offset_moves_a_spot_to_the_right_by_its_degrees(yaw, degrees):
    finish = SphereFinish(offset=True)
    finish.offset.data.fill_(degrees / OFFSET_GAIN)
    torch.testing.assert_close(finish(spot(yaw)), spot(yaw + degrees), atol=0.02, rtol=0)


@pytest.mark.parametrize(("pitch", "moved"), [(40.0, 45.0), (-40.0, -45.0), (12.5, 15.0), (0.0, 0.0)])
def test_the_stretch_moves_a_spot_away_from_the_horizon(pitch, moved):
    finish = SphereFinish(stretch=True)
    finish.stretch.data.fill_(5 / STRETCH_GAIN)
    column = finish(spot(0, pitch))[0, 0, :, 64].detach()
    row = int(column.argmax())
    above, peak, below = column[row - 1 : row + 2].log()
    between_rows = (above - below) / (2 * (above - 2 * peak + below))
    assert 90 - (row + 0.5 + between_rows) * 180 / 64 == pytest.approx(moved, abs=0.2)


def test_offset_and_stretch_are_learnt_from_a_start_of_zero():
    finish = SphereFinish(offset=True, stretch=True)
    optimiser = torch.optim.Adam(finish.parameters(), 3e-3, (0.5, 0.9))
    for _ in range(60):
        optimiser.zero_grad()
        (finish(spot(0, 40.0)) - spot(-2, 45.0)).square().sum().backward()
        optimiser.step()
    assert OFFSET_GAIN * finish.offset.item() == pytest.approx(-2, abs=0.4)
    assert STRETCH_GAIN * finish.stretch.item() == pytest.approx(5, abs=0.4)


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

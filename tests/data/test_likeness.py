import pytest
import torch
from PIL import Image

from omnisal.data.likeness import likeness
from omnisal.data.panoramas import PanoramaDataModule


@pytest.mark.parametrize("height", [64, 200])
def test_re_encoded_copies_are_known_again_and_other_scenes_are_not(scenes, own_scenes, height):
    for file in (own_scenes / "Stimuli").iterdir():
        Image.open(file).resize((400, 200)).save(file, quality=60)
    seen = set(PanoramaDataModule(scenes, panorama_height=128).fingerprints("train"))
    copies = PanoramaDataModule(own_scenes, panorama_height=height)
    assert [copies.leave_out(split, seen) for split in ("train", "val", "test")] == [6, 0, 0]


def test_even_pictures_are_not_taken_for_each_other():
    assert likeness(torch.full((3, 64, 128), 90, dtype=torch.uint8)) == []

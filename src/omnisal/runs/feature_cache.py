"""A frozen net's features on disk, so that epochs, folds and seeds compute each only once."""

import hashlib
import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from omnisal.io.files import atomic
from omnisal.nets.dino import DinoNet
from omnisal.nets.precision import choose_precision, running_in

# Raise this with any change to how a pinned backbone computes.
VERSION = 1
BUDGET_BYTES = 20 * 2**30


class FeatureCache:
    """Stands in for `net.encode`. A file is named by a digest of all that it depends on, so none can be stale."""

    def __init__(self, net: DinoNet, folder: Path) -> None:
        self.net, self.folder = net, folder
        self.stored_bytes = sum(file.stat().st_size for file in folder.glob("[!.]*.npy"))

    def __call__(self, images: Tensor) -> Tensor:
        net, precision = self.net, choose_precision("auto", images.device, prefers_bfloat16=True)
        settings = [VERSION, net.backbone, net.blocks, precision, images.shape[1:]]
        recipe = hashlib.sha256(json.dumps(settings).encode())
        recipe.update(_bytes(net.centres))
        recipe.update(_bytes(net.axes))
        features = []
        for image in images:
            digest = recipe.copy()
            digest.update(_bytes(image))
            file = self.folder / f"{digest.hexdigest()}.npy"
            if file.is_file():
                features.append(torch.from_numpy(np.load(file)).to(images.device))
            else:
                with running_in(precision, images.device):
                    features.append(net.encode(image[None])[0].half())
                self._keep(file, features[-1])
        # The CPU's autocast refuses to stack float16.
        return torch.stack([each.float() for each in features])

    def _keep(self, file: Path, features: Tensor) -> None:
        if self.stored_bytes + features.nbytes <= BUDGET_BYTES:
            self.stored_bytes += features.nbytes
            with atomic(file) as temporary:
                np.save(temporary, features.cpu().numpy())


def _bytes(values: Tensor) -> memoryview:
    return values.contiguous().cpu().numpy().data

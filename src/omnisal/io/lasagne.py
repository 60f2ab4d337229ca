"""The `.npz` weight files of SalGAN, SalGAN360 and MV-SalGAN360: Lasagne's arrays, numbered in layer order."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from omnisal.errors import UserError, one_line
from omnisal.nets.discriminator import Discriminator
from omnisal.nets.salgan import SalGAN

ARRAY_COUNTS = {"generator": 54, "discriminator": 20}
# Twice the generator in float64. The archive states its unpacked size, so a larger one is refused unread.
MAX_BYTES = 512 * 2**20


def read_generator(path: str | Path) -> SalGAN:
    arrays = _read_arrays(Path(path), "generator")
    net = SalGAN(caffe_input=True)
    # Only the encoder opts out of Lasagne's true convolution.
    encoder = [(weight, False) for weight in net.backbone.parameters()]
    decoder = [(weight, True) for part in (net.decoder, net.output) for weight in part.parameters()]
    _fill(encoder + decoder, arrays, path)
    return net


def read_discriminator(path: str | Path) -> Discriminator:
    arrays = _read_arrays(Path(path), "discriminator")
    net = Discriminator()
    _fill([(weight, True) for weight in net.state_dict().values()], arrays, path)
    return net


def _read_arrays(path: Path, kind: str) -> list[Tensor]:
    if not path.is_file():
        raise UserError(f"{path}: no such weight file")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            names = [f"arr_{index}" for index in range(ARRAY_COUNTS[kind])]
            if len(archive) != len(names):
                other = "".join(f", like a {name}" for name, count in ARRAY_COUNTS.items() if count == len(archive))
                raise UserError(f"{path}: holds {len(archive)} arrays{other}; a SalGAN {kind} has {len(names)}")
            if missing := [name for name in names if name not in archive]:
                raise UserError(f"{path}: has no {missing[0]}; the arrays must be named arr_0 to {names[-1]}")
            assert archive.zip is not None
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise UserError(f"{path}: unpacks to over {MAX_BYTES >> 20} MB, too much for a SalGAN {kind}")
            return [_as_float32(archive[name], f"{path}: {name}") for name in names]
    except UserError:
        raise
    except Exception as error:  # A damaged archive can fail anywhere in its reader.
        raise UserError(f"{path}: damaged, or not an .npz file of plain arrays ({one_line(error)[:120]})") from error


def _as_float32(array: np.ndarray, label: str) -> Tensor:
    if array.dtype.kind != "f":
        raise UserError(f"{label} holds {array.dtype}, not floating-point numbers")
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise UserError(f"{label} has values that are not finite in float32")
    return torch.from_numpy(array.astype(np.float32))


@torch.no_grad()
def _fill(weights: Sequence[tuple[Tensor, bool]], arrays: list[Tensor], path: str | Path) -> None:
    """Each weight comes with whether its layer is a true convolution, whose kernels PyTorch needs reversed."""
    for index, ((weight, flipped), array) in enumerate(zip(weights, arrays, strict=True)):
        dense = weight.ndim == 2
        shape = tuple(weight.T.shape if dense else weight.shape)
        if array.shape != shape:
            raise UserError(f"{path}: arr_{index} has the shape {tuple(array.shape)}, not {shape}")
        weight.copy_(array.T if dense else array.flip(2, 3) if flipped and array.ndim == 4 else array)

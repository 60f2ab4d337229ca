"""Running nets in bfloat16. Autocast lowers convolutions and matrix products, of which the geometry has none."""

from typing import Literal, get_args

import torch

from omnisal.errors import UserError

Precision = Literal["auto", "float32", "bfloat16"]
PRECISIONS = get_args(Precision)


def has_native_bfloat16(device: torch.device) -> bool:
    """Elsewhere bfloat16 is emulated, and slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


def choose_precision(precision: Precision, device: torch.device, prefers_bfloat16: bool) -> Precision:
    """Settle `auto`: bfloat16 only for nets that prefer it, on a device where it is native."""
    if precision not in PRECISIONS:
        raise UserError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    if precision != "auto":
        return precision
    return "bfloat16" if prefers_bfloat16 and has_native_bfloat16(device) else "float32"


def running_in(precision: Precision, device: torch.device) -> torch.autocast:
    """A context in which nets run in this precision. `auto` is bfloat16 where that is native."""
    return torch.autocast(device.type, torch.bfloat16, choose_precision(precision, device, True) == "bfloat16")

"""What is known of the measures and protocols by name. It imports nothing, so parsers and sweeps need no torch."""

from typing import Literal

ProtocolName = Literal["sphere", "salient360-2017", "salient360-2018", "toolbox", "odisal"]

# What the published scorers give; what every run reports; and the four that the papers rank by.
STANDARD = ("kld", "cc", "sim", "nss", "auc_judd")
MEASURES = (*STANDARD, "information_gain")
RANKED = ("kld", "cc", "nss", "auc_judd")

NEED_FIXATIONS = ("nss", "auc_judd", "information_gain")

LABELS = {
    "kld": "KLD",
    "cc": "CC",
    "sim": "SIM",
    "nss": "NSS",
    "auc_judd": "AUC",
    "information_gain": "bits",
    "sauc": "sAUC",
    "seconds": "seconds",
}


def sign_of(measure: str) -> int:
    """1 where higher is better, and −1 where lower is."""
    return -1 if measure in ("kld", "seconds") else 1

"""Hydra config groups. Hydra finds them in an installed wheel only if this folder is a package."""

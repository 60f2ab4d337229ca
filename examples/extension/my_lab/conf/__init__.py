"""Hydra reads configs only from a package that has this file."""

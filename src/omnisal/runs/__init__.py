"""Runs from Hydra configs."""

"""Regenerating the papers' tables from their definitions in `experiments/`."""

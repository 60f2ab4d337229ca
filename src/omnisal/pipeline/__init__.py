"""Panorama to map, as plain modules that a checkpoint can describe."""

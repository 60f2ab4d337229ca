"""Generated 360° scenes with simulated gaze, for the demo and the smoke tests."""

from omnisal.data.synthetic.write import write_synthetic

__all__ = ["write_synthetic"]

"""Training losses, built on the formulas of `omnisal.metrics`."""

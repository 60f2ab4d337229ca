"""The `omnisal` command."""

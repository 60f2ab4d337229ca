"""LightningModules that train and score a pipeline."""

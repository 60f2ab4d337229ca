# CSV files alone.
defaults: [offline, _self_]
wandb: disabled

# CSV files, and a wandb run that is uploaded to your account.
defaults: [offline, _self_]
wandb: online

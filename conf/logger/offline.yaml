# CSV files, and a wandb run that stays in the run's folder.
wandb: offline
project: omnisal
entity: null

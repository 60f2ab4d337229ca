# CSV files, and a wandb run that stays in the run's folder.
wandb: offline
project: omnisal
entity: null
group: null
# Whether the model is logged as an artifact.
artifacts: false

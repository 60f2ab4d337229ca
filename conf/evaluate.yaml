defaults:
  - run
  - _self_
  - data: panoramas
  - trainer: default
  - logger: offline
  - scale: cpu
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# A shipped model's name, a checkpoint or a run's folder.
checkpoint: ???
split: test
# Whether to score pictures that the model was trained on.
score_seen: false

hydra:
  help:
    app_name: omnisal evaluate
    header: "Score a trained model. Example: omnisal evaluate checkpoint=fast data.root=DIR"

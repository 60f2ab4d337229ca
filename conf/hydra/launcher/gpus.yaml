# Jobs side by side on this machine, each on `trainer.devices` free GPUs. Needs omnisal[cluster].
defaults: [joblib, _self_]
# As many as there are GPUs; without any, as many as there are cores.
n_jobs: -1
batch_size: 1

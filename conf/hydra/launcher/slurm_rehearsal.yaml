# What `slurm` does, on this machine's CPU and with all jobs at once: submitit's local executor.
defaults: [submitit_local, _self_]
tasks_per_node: ${trainer.devices}
timeout_min: 720

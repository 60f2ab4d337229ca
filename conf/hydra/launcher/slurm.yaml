# One Slurm job for each job of the sweep, with a task for each device. Needs omnisal[cluster].
defaults: [submitit_slurm, _self_]
nodes: ${trainer.num_nodes}
tasks_per_node: ${trainer.devices}
gpus_per_node: ${if_equal:${trainer.accelerator},cpu,null,${trainer.devices}}
cpus_per_task: 4
# At the time limit a job is requeued, and goes on from its last finished epoch.
timeout_min: 720
max_num_timeout: 20

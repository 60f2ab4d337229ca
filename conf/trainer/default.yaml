# Arguments of Lightning's Trainer. Add any other with +trainer.NAME=VALUE.
accelerator: auto
devices: 1
num_nodes: 1
precision: 32-true
max_epochs: ${scaled:1,10,30}
check_val_every_n_epoch: 1
accumulate_grad_batches: 1
gradient_clip_val: null
enable_progress_bar: true

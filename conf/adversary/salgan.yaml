_target_: omnisal.tasks.adversary.Adversary
size: ${scaled:[32,32],[48,64],[192,256]}
width: 32
content_weight: 0.05

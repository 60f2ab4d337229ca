# Below paper scale there are too few steps for the published optimiser, so AdamW stands in.
defaults: [adamw, _self_]
name: ${scaled:adamw,adamw,rmsprop}
lr: ${scaled:1.0e-3,1.0e-3,1.0e-5}
backbone_lr: ${scaled:1.0e-4,1.0e-4,null}
bias_lr: ${scaled:1.0e-2,1.0e-2,1.0e-4}
head_lr: ${scaled:1.0e-3,1.0e-3,1.0e-4}
weight_decay: 5.0e-4
schedule: ${scaled:cosine,cosine,constant}
options: ${scaled:{},{},{alpha:0.995}}

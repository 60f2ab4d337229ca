# Below paper scale there are too few steps for the published optimiser, so AdamW stands in.
defaults: [adamw, _self_]
name: ${scaled:adamw,adamw,sgd}
lr: ${scaled:1.0e-3,2.0e-3,1.0e-3}
backbone_lr: ${scaled:1.0e-4,3.0e-4,null}
weight_decay: 0.0
schedule: ${scaled:cosine,cosine,constant}
options: ${scaled:{},{},{momentum:0.5,nesterov:true}}

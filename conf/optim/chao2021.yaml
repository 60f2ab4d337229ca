# Below paper scale there are too few steps for the published optimiser, so AdamW stands in.
defaults: [adamw, _self_]
name: ${scaled:adamw,adamw,adagrad}
lr: ${scaled:1.0e-3,5.0e-4,3.0e-5}
backbone_lr: ${scaled:1.0e-4,1.0e-4,null}
weight_decay: 0.0
schedule: polynomial
# Lasagne's AdaGrad adds its 1e-6 under the root.
options: ${scaled:{},{},{initial_accumulator_value:1.0e-6,eps:0.0}}

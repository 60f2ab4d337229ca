# KLD − CC
defaults: [kld, _self_]
cc: 1.0

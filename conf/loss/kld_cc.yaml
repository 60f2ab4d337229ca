_target_: omnisal.losses.weighted.WeightedLoss
kld: 1.0
cc: 1.0
nss: 0.0
bce: 0.0

_target_: omnisal.losses.weighted.WeightedLoss
kld: 1.0
cc: 0.0
nss: 0.0
bce: 0.0
adaptive: false
sigma_floor: 0.01
# null, bands or area.
stretch: null
bands: 8
pool: 1
symmetric_kld: false

# KLD − CC − NSS
defaults: [kld, _self_]
cc: 1.0
nss: 1.0
pool: ${scaled:2,4,4}

defaults: [kld, _self_]
kld: 0.0
bce: 1.0
pool: ${scaled:2,4,4}

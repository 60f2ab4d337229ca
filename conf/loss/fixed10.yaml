# 10·KLD − 2·CC − NSS
defaults: [fixed1, _self_]
kld: 10.0
cc: 2.0

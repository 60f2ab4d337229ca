# KLD/σ − CC/σ − NSS/σ
defaults: [fixed1, _self_]
adaptive: true

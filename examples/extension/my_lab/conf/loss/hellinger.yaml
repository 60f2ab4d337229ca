_target_: my_lab.loss.HellingerLoss
hellinger: 1.0
kld: 0.1
adaptive: false
pool: 1

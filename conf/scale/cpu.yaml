# Real data with small pretrained nets: the second value of each ${scaled:...}.
name: cpu

_target_: omnisal.nets.bias.Bias

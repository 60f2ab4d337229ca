# One learnt map for all views. On flat pictures, the centre bias.
_target_: omnisal.nets.bias.LearntBias
size: 20

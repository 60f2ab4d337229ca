# The mean of the training maps, on the merged sphere.
_target_: omnisal.nets.bias.MeanMapBias
height: ${scaled:32,128,128}

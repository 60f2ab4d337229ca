# One learnt map for each elevation of the views.
_target_: omnisal.nets.bias.equator_bias
elevations: null
size: 20

# The adaptive loss with stretch weights.
defaults: [adaptive, _self_]
stretch: bands

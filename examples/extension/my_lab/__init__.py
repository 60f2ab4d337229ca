"""A net, a loss and a data set for omnisal."""

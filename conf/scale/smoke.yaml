# Seconds on generated scenes, with tiny untrained nets: the first value of each ${scaled:...}.
name: smoke

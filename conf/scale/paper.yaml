# The published settings: the third value of each ${scaled:...}.
name: paper

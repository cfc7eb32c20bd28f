"""Contraction paths of tensor networks: an order of the indices, then a binary tree, then annealing on the tree."""

"""Penalty models: the squared sums in their couplings, and the moves and conditionals that keep to them."""

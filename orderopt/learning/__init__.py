"""Whatever makes a model, from samples or from couplings."""

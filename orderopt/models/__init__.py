"""Samples, Ising models, conditionals, and drawing from them."""

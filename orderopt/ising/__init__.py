"""Spin samples, Ising models, and the autoregressive models fitted to them."""

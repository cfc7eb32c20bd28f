"""Lowest states, beside simulated annealing."""

"""Errors, settings, the budget, bit sets and compiling."""

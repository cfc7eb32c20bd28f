"""Errors, settings, bit sets and compiling."""

"""Readers of graphs and energies."""

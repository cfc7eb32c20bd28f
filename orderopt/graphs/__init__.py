"""Graphs as integer arrays, and the graphs that have names."""

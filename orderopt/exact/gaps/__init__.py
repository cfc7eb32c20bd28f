"""Sums over the gaps of rows, under any kind of model: exact where that is cheap, and otherwise estimated."""

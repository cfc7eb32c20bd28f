"""Elimination trees, how orders are ranked, and the paper's orders."""

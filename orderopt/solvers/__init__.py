"""Searches for good orders, and proofs of how good they are."""

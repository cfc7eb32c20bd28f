"""Answers about rows with gaps: how good imputation is, and how far estimates are from exact sums."""

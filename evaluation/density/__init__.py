"""Models from samples, with default flags: `python -m evaluation.density`."""

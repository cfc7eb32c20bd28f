"""Models of tables with many values: `python -m evaluation.records`."""

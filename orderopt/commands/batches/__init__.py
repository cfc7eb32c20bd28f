"""Many jobs at once, saved as they finish."""

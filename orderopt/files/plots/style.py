"""What the figures share. Like every size and colour in this package, these were chosen by eye."""

BLUE = "#31688e"
"""From viridis, which shades the orders."""
RED = "#d62728"
"""Matplotlib's own red, for what needs attention."""
TWO_PANELS = (10, 4.8)
"""In inches."""

"""One plan of elimination, and every query on it."""

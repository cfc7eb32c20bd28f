"""Neural conditionals along each order."""

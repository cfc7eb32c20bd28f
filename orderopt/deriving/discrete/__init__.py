"""Exact inference in a product of tables, over variables with any numbers of values."""

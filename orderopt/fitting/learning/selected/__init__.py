"""Conditionals as short lists of terms, selected from samples."""

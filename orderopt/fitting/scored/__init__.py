"""Searches that look at data."""

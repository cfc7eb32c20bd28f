"""Penalty models and terms of three spins, against exact answers."""

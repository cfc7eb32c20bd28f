"""Spins that move as one. k such clusters make 2ᵏ valleys, which no list can hold, so they are merged instead."""

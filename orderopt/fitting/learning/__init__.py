"""The regressions: RISE, GRISE and selected terms."""

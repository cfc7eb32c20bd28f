"""Contraction paths beside cotengra."""

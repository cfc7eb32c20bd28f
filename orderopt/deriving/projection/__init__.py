"""Elimination in which each message is projected onto a short list of terms."""

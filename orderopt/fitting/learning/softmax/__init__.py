"""Softmax conditionals over products of indicators, selected from rows of many values."""

"""What is settled before a search: the prefix and the reductions."""

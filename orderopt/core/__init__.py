"""`Variables`, `Model` and `Data`, with graphs, elimination trees, objectives and conditionals."""

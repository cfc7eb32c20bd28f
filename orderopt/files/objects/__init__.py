"""Other libraries' graphs and models, to and from a `Model`."""

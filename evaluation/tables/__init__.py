"""Table sizes beside pyAgrum and weighted min-fill."""

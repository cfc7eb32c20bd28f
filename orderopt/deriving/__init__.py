"""From a known model to a sampler: exact elimination, projection, annealing and estimates."""

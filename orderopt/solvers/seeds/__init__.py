"""Orders built from nothing, which the local search starts from."""

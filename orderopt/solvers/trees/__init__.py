"""The moves on elimination trees that the searches and the proofs share."""

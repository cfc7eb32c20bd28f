"""The route of a product of tables that is too wide: mini-buckets, whose draws are resampled as those of spins are."""

"""The benchmarks of `orderopt derive`."""

"""The paper's experiments and the benchmarks. Run each from a checkout, with `python -m evaluation.NAME`."""

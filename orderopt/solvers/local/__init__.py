"""Local search: moves, the pool of bags, and Optuna."""

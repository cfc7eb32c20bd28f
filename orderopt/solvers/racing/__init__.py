"""The one race of orders, table sizes and paths, and the Optuna study that steers it."""

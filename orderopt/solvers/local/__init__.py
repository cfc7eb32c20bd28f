"""Local search: its runs, the pool of bags, and its part in a race."""

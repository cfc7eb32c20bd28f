"""One job from its settings: read, run, write."""

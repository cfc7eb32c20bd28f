"""Each command's flags. Nothing here imports anything heavy, so that `--help` is quick."""

"""Figures. Importing one loads Matplotlib, which is slow, so the commands do that only for `--plot`."""

"""Moved."""

from orderopt.commands.workloads import sum_over_gaps, warm_up  # noqa: F401

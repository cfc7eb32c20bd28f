"""How many cores a run may use."""

import logging

from orderopt.support.arguments import whole_number
from orderopt.support.deferred import joblib
from orderopt.support.errors import require

_log = logging.getLogger(__name__)


def cores(jobs: int) -> int:
    """The threads or workers for `--jobs`: −1 means every core, and more than there are means the same."""
    jobs = whole_number(jobs, "the number of jobs")
    require(jobs > 0 or jobs == -1, f"the number of jobs must be 1 or more, or -1 for every core, not {jobs}")
    available = 1 if jobs == 1 else joblib.cpu_count()
    if jobs > available:
        _log.info("note: --jobs %d is more than there are cores, so it is capped at %d", jobs, available)
    return available if jobs == -1 else min(jobs, available)

"""What a user may say about a graph file of any format."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from orderopt.files.objects.term_lists import REPEATS
from orderopt.support.errors import require
from orderopt.support.settings.inputs import GRAPH_FORMATS

_FLAGS = {"format": "graph-format", "header": "graph-header", "columns": "edge-columns"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """With None for what is left open."""

    format: str | None = None
    header: bool | None = None
    columns: Sequence[object] | None = None
    repeats: str | None = None
    threshold: float | None = None
    problem: int | None = None

    def __post_init__(self) -> None:
        known = ", ".join(GRAPH_FORMATS)
        require(self.format in (None, *GRAPH_FORMATS), f"unknown graph format {self.format!r}; choose from {known}")
        require(self.repeats in (None, *REPEATS), f"--repeats takes {', '.join(REPEATS)}, not {self.repeats!r}")
        require(self.threshold is None or self.threshold >= 0, f"the threshold must be 0 or more, not {self.threshold}")

    def note_unused(self, kind: str, *used: str) -> None:
        for name in *_FLAGS, "repeats", "problem":
            if getattr(self, name) is not None and name not in used:
                _log.info("note: --%s has no effect on this %s", _FLAGS.get(name, name), kind)

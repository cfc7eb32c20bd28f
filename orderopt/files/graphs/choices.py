"""What a user may say about a graph file of any format."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

_FLAGS = {"format": "--graph-format", "header": "--graph-header", "columns": "--edge-columns", "repeats": "--repeats"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """With None for what is left open."""

    format: str | None
    header: bool | None
    columns: Sequence[object] | None
    repeats: str | None

    def note_unused(self, kind: str, *used: str) -> None:
        for name, flag in _FLAGS.items():
            if getattr(self, name) is not None and name not in used:
                _log.info("note: %s has no effect on this %s", flag, kind)

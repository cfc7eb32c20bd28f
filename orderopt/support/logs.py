"""Another library's log, hushed for a while. The level belongs to the host program, so it is put back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hushed(logger: logging.Logger, below: int) -> Iterator[None]:
    """Inside, `logger` and its children drop the messages under the level `below`. A quieter one stays as it is."""
    own_level = logger.level
    _set_level(logger, max(logger.getEffectiveLevel(), below))
    try:
        yield
    finally:
        _set_level(logger, own_level)


def _set_level(logger: logging.Logger, level: int) -> None:
    logger.setLevel(level)
    # A logger remembers which levels it lets through. `setLevel` forgets that only for loggers that came from
    # `getLogger`, and pooch's does not.
    vars(logger).get("_cache", {}).clear()

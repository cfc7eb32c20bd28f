"""What a caller's `progress` argument means: nothing, one bar, or a function that gets lines of text."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orderopt.support.errors import printable, require

Progress = Callable[[str], None]
"""Takes a line of text now and then."""
ProgressLike = Progress | bool | None

_REMEMBERED_LINES = 10_000
"""So that a long job's memory does not grow with its lines. Not tuned."""


def no_progress(_: str) -> None:
    """For work that nobody watches."""


def prefixed(report: Progress, prefix: str) -> Progress:
    """Empty text, which repeats the last line, stays empty."""
    return lambda text: report(text and prefix + text)


@contextmanager
def reporting(progress: ProgressLike) -> Iterator[Progress]:
    """For each public function, around all its work. A function never gets a line twice."""
    if progress is True:
        with _bar() as show:
            yield show
    elif progress is None or progress is False:
        yield no_progress
    else:
        require(callable(progress), f"progress must be True, or a function that takes a line of text, not {progress!r}")
        yield progress if isinstance(progress, Display) else _without_repeats(progress)


class Display:
    """Shows only the latest line, beside the time. It gets repeats too, since they keep that time moving."""

    def __init__(self, show: Progress) -> None:
        self._show = show
        self._text = ""

    def __call__(self, text: str) -> None:
        """Empty text repeats the last."""
        self._text = text or self._text
        self._show(printable(self._text))


@contextmanager
def _bar() -> Iterator[Progress]:
    from tqdm.auto import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # or tqdm would leave a thread running in the host

    def show(text: str) -> None:
        bar.set_description_str(text, refresh=False)
        bar.update()

    with Bar(bar_format="{elapsed}  {desc}", miniters=1, leave=False) as bar:
        yield Display(show)


def _without_repeats(report: Progress) -> Progress:
    seen: OrderedDict[str, None] = OrderedDict()
    lock = threading.Lock()

    def report_once(text: str) -> None:
        with lock:
            if not text or text in seen:
                return
            seen[text] = None
            if len(seen) > _REMEMBERED_LINES:
                seen.popitem(last=False)
        report(text)

    return report_once

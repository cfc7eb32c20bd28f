"""The words of the text formats that have a specification, with the lines that messages name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path

from orderopt.files.access import open_text
from orderopt.support.errors import InputError

_DOS_END = "\x1a"
_MAX_DIGITS = 18
"""Any number of so many digits fits 64 bits."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts `place` before the message of a refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def words_by_line(path: Path, comments: str = "") -> Iterator[tuple[int, list[str]]]:
    """In lower case, with each line's number. A line that starts with one of `comments` is left out."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            words = line.lower().replace(_DOS_END, "").split()
            if not (words and words[0][0] in comments):
                yield number, words


def pace_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that is neither blank nor a comment."""
    return filter(itemgetter(1), words_by_line(path, "c#%"))


def whole_numbers(words: list[str], number: int, what: str = "whole numbers") -> list[int]:
    if not all(word.isascii() and word.isdigit() and len(word) <= _MAX_DIGITS for word in words):
        raise InputError(f"line {number}: {' '.join(words)[:60]!r} should be {what}")
    return list(map(int, words))


class Words:
    """The words of a text without its comments. Line breaks mean nothing, but messages name them."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.line = 1
        """Of the word that was taken last."""
        self._words = self._split(lines)

    def _split(self, lines: Iterable[str]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if words := line.partition("#")[0].replace(_DOS_END, "").split():
                self.line = number
                yield from words

    def __iter__(self) -> Iterator[str]:
        return self._words

    def take(self) -> str | None:
        return next(self._words, None)

    def count(self, what: str) -> int:
        if (word := self.take()) is None:
            raise InputError(f"line {self.line}: it ends before {what}; is the file cut short?")
        return whole_numbers([word], self.line, what)[0]

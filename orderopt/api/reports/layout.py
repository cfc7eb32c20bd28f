"""A report is paragraphs and tables. It is laid out once for a terminal, and once for a notebook."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from orderopt.support.errors import printable

_LINE_WIDTH = 100


class Grid(NamedTuple):
    """A table in a report."""

    rows: Sequence[Sequence[object]]
    left: Sequence[int] = (0,)
    """The columns that are aligned left. The others are aligned right."""
    has_heading: bool = True


Section = Sequence[str | Grid]
"""Paragraphs and tables with no blank line between them."""


class Reported(ABC):
    """A result that prints as its command's report, and shows as tables in a notebook."""

    @abstractmethod
    def _sections(self) -> Sequence[Section]:
        """Empty ones are left out."""

    def __str__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return "\n".join(_html(part) for section in self._sections() for part in section)


def as_text(sections: Sequence[Section]) -> str:
    """The first paragraph is the heading, which stays on one line."""
    texts = [list(map(_text, section)) for section in sections if section]
    texts[0][0] = printable(sections[0][0])
    return "\n\n".join(map("\n".join, texts))


def _text(part: str | Grid) -> str:
    if isinstance(part, Grid):
        return format_table(part.rows, part.left)
    return textwrap.fill(
        printable(part), _LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
    )


def _html(part: str | Grid) -> str:
    # The class keeps a notebook from reading a user's dollar signs as mathematics.
    if not isinstance(part, Grid):
        return f'<p class="tex2jax_ignore">{html.escape(printable(part))}</p>'
    lines = []
    for number, row in enumerate(part.rows):
        tag = "th" if part.has_heading and not number else "td"
        sides = ("left" if at in part.left else "right" for at in range(len(row)))
        texts = (html.escape(printable(cell)) for cell in row)
        cells = (f'<{tag} style="text-align: {side}">{text}</{tag}>' for side, text in zip(sides, texts, strict=True))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f'<table class="tex2jax_ignore">{"".join(lines)}</table>'


def listed(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def first_few(items: Sequence[str], most: int) -> str:
    """As in "a, b and 7 more"."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def format_table(rows: Sequence[Sequence[object]], left: Sequence[int] = (0,)) -> str:
    """The first row is the heading. The columns in `left` are aligned left, and the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row))
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)

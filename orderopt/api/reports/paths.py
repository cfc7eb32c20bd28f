"""The report of `path`."""

import math
from typing import TYPE_CHECKING

from tqdm import tqdm

from orderopt.api.reports.layout import Section

if TYPE_CHECKING:
    from orderopt.api.paths import ContractionPath

_LARGEST_IN_FULL = 10**18
"""A larger count is shown as a power of two."""
_SHOWN_PAIRS = 30
"""A few lines of a terminal."""


def count_text(count: int) -> str:
    return f"{count:,}" if count <= _LARGEST_IN_FULL else f"2^{math.log2(count):.2f}"


def bytes_text(count: int) -> str:
    return tqdm.format_sizeof(count, "B") if 1000 <= count <= _LARGEST_IN_FULL else f"{count_text(count)} bytes"


def path_sections(found: "ContractionPath") -> list[Section]:
    within = " within --max-size" if found.max_size else ""
    pairs = len(found.ssa_path)
    lines = [
        f"{found.name or 'The network'}: {pairs + 1:,} tensors",
        f"Flops: {count_text(found.flops)} (log₂ {found.log2_flops:.2f})",
        f"Largest intermediate: {count_text(found.largest)} entries (log₂ {found.log2_largest:.2f})",
        f"Alive at once: {count_text(found.peak)} entries, or {bytes_text(found.peak * found.itemsize)}"
        f" at {found.itemsize} bytes each",
    ]
    if found.sliced:
        indices = found.sliced if len(found.sliced) <= _SHOWN_PAIRS else f"{len(found.sliced):,} indices"
        lines.append(f"Slices: {count_text(found.slices)}, over {indices}. The sizes above are those of one slice.")
    lines += [
        f"Path: {found._positions}" if pairs <= _SHOWN_PAIRS else f"Path: {pairs:,} pairs, which --out and --json give",
        f"No path{within} has fewer flops."
        if found.optimal
        else f"This is the best path found in {found.seconds:.1f} s. It is not proved to be the cheapest.",
    ]
    return [lines]

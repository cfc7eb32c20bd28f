"""Tables that an optional library reads: Parquet, and alignments of sequences in FASTA, A3M or Stockholm."""

import re
from importlib import import_module
from pathlib import Path
from string import ascii_lowercase
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from orderopt.core.data import Data
from orderopt.core.variables import GAP, Variables
from orderopt.files.access import check_columns, check_expansion, open_binary, open_text, parsing, suffix_of
from orderopt.files.arrays import MAX_ARRAY_BYTES
from orderopt.files.columns.names import listed
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import pandas as pd

_START_BYTES = 4096
"""Not tuned: enough for the first sequence's description."""
_WITH_INSERTIONS = (".a2m", ".a3m")
_ALIGNMENTS = (".fasta", ".fa", ".faa", ".fna", ".fas", ".afa", *_WITH_INSERTIONS)
_FIRST_SEQUENCE = re.compile(rb"# STOCKHOLM|\s*>.*\n[A-Za-z.*-]+(?:\r?\n|\Z)")
_ANNOTATION = re.compile(r"(?:ss|sa|aa)_(?:dssp|pred|conf)\b")
"""HH-suite's secondary structure, which it writes like a sequence."""
_ALPHABETS = (("ACGT", "NXRYKMSWBDHV"), ("ACGU", "NXRYKMSWBDHV"), ("ACDEFGHIKLMNPQRSTVWY", "XBZJUO"))
"""IUPAC's letters for DNA, RNA and proteins: the values, and those for an unknown or unusual one."""
_SURE_SHARE = 0.9
"""Of the letters, those that must be bases for sequences to be no protein. A judgement: proteins have about 0.3."""


def is_parquet(path: Path) -> bool:
    with open_binary(path) as file:
        return suffix_of(path) in (".parquet", ".pq") or file.read(5) == b"PAR1\x15"


def is_alignment(path: Path) -> bool:
    with open_binary(path) as file:
        return suffix_of(path) in _ALIGNMENTS or bool(_FIRST_SEQUENCE.match(file.read(_START_BYTES)))


def _optional(module: str, kind: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"it is {kind}, which needs another package: pip install 'orderopt[{extra}]'") from error


def read_parquet(path: Path) -> "pd.DataFrame":
    parquet = _optional("pyarrow.parquet", "Parquet", "parquet")
    with open_binary(path) as file, parsing("Parquet"):
        about = parquet.read_metadata(file)
        check_columns(about.num_columns)
        stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        # A run of equal cells is stored as one, so the cells are counted too.
        check_expansion(path, max(stored, 8 * about.num_rows * about.num_columns), MAX_ARRAY_BYTES)
        frame = parquet.read_table(file).to_pandas()
    # Parquet's names are always text, even those of unnamed columns.
    is_unnamed = frame.columns.tolist() == [str(at) for at in range(frame.shape[1])]
    return frame.set_axis(range(frame.shape[1]), axis=1) if is_unnamed else frame


def read_alignment(path: Path) -> Data:
    """A variable for each position. Its values are the whole alphabet and `-`, seen or not."""
    entries = _entries(path)
    require(entries and entries[0][1], "it holds no sequences")
    sequences, notes = [sequence for _, sequence in entries], []
    # A stop ends a sequence. It is a position only where the others have one there.
    if len(set(map(len, sequences))) > 1 or all(sequence.endswith("*") for sequence in sequences):
        sequences = [sequence.rstrip("*") for sequence in sequences]
    if suffix_of(path) in _WITH_INSERTIONS or len(set(map(len, sequences))) > 1:
        insertions = str.maketrans("", "", f".{ascii_lowercase}")
        matches = [sequence.translate(insertions) for sequence in sequences]
        if matches != sequences and any(matches):
            sequences, notes = matches, ["small letters and dots are read as insertions, and left out"]
    length = len(sequences[0])
    for (title, _), sequence in zip(entries, sequences, strict=True):
        if len(sequence) != length:
            raise InputError(f"{title[:40]!r} has {len(sequence)} positions, and the first {length}; align them first")
    text = "".join(sequences).upper().replace(".", "-").replace("*", "-").encode("ascii", "replace")
    letters = np.frombuffer(text, np.uint8).reshape(-1, length)
    uses = np.bincount(letters.ravel(), minlength=256)
    seen = {chr(letter) for letter in np.flatnonzero(uses)} - {"-"}
    values, unknown = _alphabet(seen, uses)
    require(seen <= {*values, *unknown}, f"it holds {listed(sorted(seen - {*values, *unknown}))}, which is no residue")
    if doubtful := sorted(seen - set(values)):
        notes.append(f"the letters {listed(doubtful)} are read as gaps, since they name no one residue")
    places = np.full(256, GAP, np.int16)
    places[list(f"{values}-".encode())] = range(len(values) + 1)
    return Data(
        Variables.of(range(1, length + 1), ((*values, "-"),) * length, named=False),
        np.ascontiguousarray(places[letters.T]),
        np.ones(len(letters), np.int64),
        notes=tuple(notes),
    )


def _entries(path: Path) -> list[tuple[str, str]]:
    """Titles and sequences."""
    fasta = _optional("Bio.SeqIO.FastaIO", "an alignment", "alignments")
    with open_text(path) as file, parsing("FASTA or Stockholm"):
        is_stockholm = file.readline().startswith("# STOCKHOLM")
        file.seek(0)
        if is_stockholm:
            return [(entry.id, str(entry.seq)) for entry in import_module("Bio.AlignIO").read(file, "stockholm")]
        return [entry for entry in fasta.SimpleFastaParser(file) if not _ANNOTATION.match(entry[0])]


def _alphabet(seen: set[str], uses: np.ndarray) -> tuple[str, str]:
    letters = uses.sum() - uses[list(b"-NX")].sum()
    for values, unknown in _ALPHABETS:
        if seen <= {*values, *unknown} and uses[list(values.encode())].sum() >= _SURE_SHARE * letters:
            return values, unknown
    return _ALPHABETS[-1]

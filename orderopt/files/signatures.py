"""Knows a format by its first bytes or its suffix, before anything tries it as a table."""

import re
from pathlib import Path

from orderopt.files.access import open_binary, suffix_of
from orderopt.support.errors import InputError

_START_BYTES = 4096
_READ = {
    "numpy": rb"\x93NUMPY",
    "matlab": rb"MATLAB 5",
    "matrix-market": rb"(?i)%%MatrixMarket",
    "graphml": rb"(?s)<.*<graphml\b|<graphml\b",
    "uai": rb"(?:MARKOV|BAYES)\s+\d",
    "json": rb'\{\s*"',
}
_SUFFIXES = {
    ".npy": "numpy",
    ".npz": "numpy",
    ".mtx": "matrix-market",
    ".graphml": "graphml",
    ".uai": "uai",
    ".json": "json",
}
_FOREIGN: dict[str, tuple[bytes | None, str]] = {
    "a MATLAB 7.3 file (save it with -v7)": (rb"MATLAB 7", ""),
    "a Bayesian network in BIF": (rb"(?s)network\s+\S*\s*\{|<.*<BIF\b", ".bif .xmlbif .xdsl"),
    "a Bayesian network in Hugin's NET": (rb"net\s*\{", ""),
    "GML": (rb'(?:Creator ".*\s+)?(?:Version .*\s+)?graph\s*\[', ".gml"),
    "GEXF": (rb"(?s)<.*gexf\b", ".gexf"),
    "Graphviz DOT": (rb"(?:strict\s+)?(?:di)?graph\b[^\n{]*\s*\{", ".gv"),
    "Pajek": (rb"(?i)\*(?:vertices|network)\b", ".paj"),
    "LEDA": (rb"LEDA\.GRAPH", ""),
    "TSPLIB": (rb"(?s)NAME\s*:.*\nDIMENSION\s*:", ""),
    "graph6 or sparse6": (rb">>(?:graph|sparse)6<<", ".g6 .s6"),
    "a networkx adjacency list": (None, ".adjlist"),
    "a tree decomposition (give it as --order or --start)": (rb"(?:c.*\n)*s td \d", ""),
    "a linear program in LP or MPS": (None, ".lp .mps"),
    "dimod's binary format (save the JSON of to_serializable)": (rb"DIMOD[A-Z]{3}", ""),
    "an Excel or OpenDocument workbook": (rb"\xd0\xcf\x11\xe0", ".xlsx .xlsm .ods"),
    "Parquet": (rb"PAR1\x15", ".parquet"),
    "Arrow or Feather": (rb"ARROW1\0", ".feather"),
    "HDF5": (rb"\x89HDF", ".h5 .hdf5 .jld2"),
    "R data": (None, ".rds .rdata .rda"),
    "a pickle (these are never loaded, as one could run any code)": (rb"\x80[\x02-\x05]", ".pkl .pickle .gpickle .pt"),
    "SQLite": (rb"SQLite format", ""),
    "Weka's ARFF": (rb"(?i)(?:%.*\n|\s)*@relation\b", ".arff"),
    "compressed with bzip2, zstd or 7-Zip (use .gz, .xz or .zip)": (rb"BZh\d1AY|\x28\xb5\x2f\xfd|7z\xbc\xaf", ""),
    "compressed, but not named .gz, .xz or .zip": (rb"\x1f\x8b|\xfd7zXZ", ""),
}
"""Each format's first bytes and its suffixes."""


def known_format(path: Path, advice: str) -> str | None:
    """The name of a format that has a reader, or None for other text. One that has none is refused with `advice`."""
    suffix = suffix_of(path)
    with open_binary(path) as file:
        start = file.read(_START_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    for kind, signature in _READ.items():
        if re.match(signature, start):
            return kind
    for name, (mark, suffixes) in _FOREIGN.items():
        if suffix in suffixes.split() or (mark and re.match(mark, start)):
            raise InputError(f"it is {name}, which orderopt does not read; {advice}")
    # MATLAB's version 4 has no mark, and its -ascii files are tables.
    return "matlab" if suffix == ".mat" and b"\0" in start else _SUFFIXES.get(suffix)

"""Knows a format by its first bytes or its suffix, before anything tries it as a table."""

import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import NamedTuple

from orderopt.files.access import open_binary, suffix_of
from orderopt.support.errors import InputError

_START_BYTES = 4096
"""Not tuned: enough to pass the comments or the XML prologue before a format's mark."""
SAVE_AS_NETWORK = "save it as BIF or UAI"
_C_COMMENTS = rb"(?://.*\s+|/\*(?s:.*?)\*/\s*)*+"
_READ = {
    "numpy": rb"\x93NUMPY",
    "matlab": rb"MATLAB 5",
    "matrix-market": rb"(?i)%%MatrixMarket",
    "graphml": rb"(?s)<.*<graphml\b|<graphml\b",
    "uai": rb"(?:#.*\s+)*+(?i:MARKOV|BAYES)\s+(?:#.*\s+)*+\d+\s+(?:#.*\s+)*+\d",
    "bif": _C_COMMENTS + rb"(?i:network\b[^\n{]*\s*\{|variable\s[^\n{]*\s*\{\s*type\b)",
    "json": rb'\{\s*"',
    "konect": rb"(?i)%\s*(?:sym|asym|bip)[ \t,;]+(?:\w*weighted|positive|\w*signed|dynamic)\b",
    "adjlist": rb"#.*\n# GMT \w+ \w+ +\d+ ",
}
_SUFFIXES = {
    ".npy": "numpy",
    ".npz": "numpy",
    ".mtx": "matrix-market",
    ".graphml": "graphml",
    ".uai": "uai",
    ".bif": "bif",
    ".json": "json",
}


class _Foreign(NamedTuple):
    """A format that has no reader."""

    name: str
    mark: bytes | None = None
    """A pattern for its first bytes."""
    suffixes: tuple[str, ...] = ()


_NETWORKS = (
    _Foreign("XMLBIF", mark=rb"(?is)(?=<).*<BIF\b", suffixes=(".xmlbif", ".bifxml", ".xbif")),
    _Foreign("GeNIe's XDSL", mark=rb"(?s)(?=<).*<smile\b", suffixes=(".xdsl",)),
    _Foreign("GeNIe's DSL", mark=rb"net\s+\w+\s*\{", suffixes=(".dsl",)),
    _Foreign("Hugin's NET", mark=rb"(?:%.*\s+)*+(?:net|class\s+\w+|node\s+\w+)\s*\{", suffixes=(".hkb", ".oobn")),
    _Foreign("Microsoft's DSC", mark=_C_COMMENTS + rb'belief\s+network\s+"', suffixes=(".dsc",)),
    _Foreign("Microsoft's XBN", mark=rb"(?s)(?=<).*<ANALYSISNOTEBOOK\b", suffixes=(".xbn",)),
    _Foreign("Netica's DNE", mark=rb"// ~->\[DNET|" + _C_COMMENTS + rb"bnet\s+\w+\s*\{", suffixes=(".dne", ".neta")),
    _Foreign("OpenMarkov's ProbModelXML", mark=rb"(?s)(?=<).*<ProbModelXML\b", suffixes=(".pgmx",)),
    _Foreign("aGrUM's O3PRM", suffixes=(".o3prm",)),
    _Foreign("Ergo's format", suffixes=(".erg", ".ergo")),
    _Foreign("libDAI's factor graph", suffixes=(".fg",)),
    _Foreign("toulbar2's WCSP or CFN", suffixes=(".wcsp", ".cfn")),
    _Foreign("UAI with the logarithms of its weights", suffixes=(".lg",)),
    _Foreign("a weighted CNF", suffixes=(".wcnf",)),
    _Foreign("a pseudo-Boolean problem in OPB", mark=rb"\* #variable=", suffixes=(".opb", ".wbo")),
)
"""Models with tables, whose meaning no list of edges would keep."""
_FOREIGN = (
    _Foreign("a MATLAB 7.3 file (save it with -v7)", mark=rb"MATLAB 7"),
    _Foreign("GML", mark=rb'(?:Creator ".*\s+)?(?:Version .*\s+)?graph\s*\[', suffixes=(".gml",)),
    _Foreign("GEXF", mark=rb"(?s)<.*gexf\b", suffixes=(".gexf",)),
    _Foreign("Graphviz DOT", mark=rb"(?:strict\s+)?(?:di)?graph\b[^\n{]*\s*\{", suffixes=(".gv",)),
    _Foreign("Pajek", mark=rb"(?i)\*(?:vertices|network)\b", suffixes=(".paj",)),
    _Foreign("LEDA", mark=rb"LEDA\.GRAPH"),
    _Foreign("TSPLIB", mark=rb"(?s)NAME\s*:.*\nDIMENSION\s*:"),
    _Foreign("graph6 or sparse6", mark=rb">>(?:graph|sparse)6<<", suffixes=(".g6", ".s6")),
    _Foreign(
        "stim's detector error model (each error's detectors are a clique)",
        mark=rb"(?:#.*\s+)*+(?:error(?:\[.*\])?\([\d.e+-]+\) [DL]\d|detector(?:\(| D\d)|repeat \d+ \{)",
        suffixes=(".dem",),
    ),
    _Foreign("a tree decomposition (give it as --order or --start)", mark=rb"(?:c.*\n)*s td \d"),
    _Foreign("a linear program in LP or MPS", suffixes=(".lp", ".mps")),
    _Foreign("dimod's binary format (save the JSON of to_serializable)", mark=rb"DIMOD[A-Z]{3}"),
    _Foreign("an Excel or OpenDocument workbook", mark=rb"\xd0\xcf\x11\xe0", suffixes=(".xlsx", ".xlsm", ".ods")),
    _Foreign("Parquet", mark=rb"PAR1\x15", suffixes=(".parquet",)),
    _Foreign("Arrow or Feather", mark=rb"ARROW1\0", suffixes=(".feather",)),
    _Foreign("HDF5", mark=rb"\x89HDF", suffixes=(".h5", ".hdf5", ".jld2")),
    _Foreign("R data", suffixes=(".rds", ".rdata", ".rda")),
    _Foreign(
        "a pickle (these are never loaded, as one could run any code)",
        mark=rb"\x80[\x02-\x05]",
        suffixes=(".pkl", ".pickle", ".gpickle", ".pt"),
    ),
    _Foreign(
        "stim's dets format (it lacks the number of detectors, so write the shots in the format 01)",
        mark=rb"(?:shot(?: [DLM]\d+)* *(?:\r?\n|\Z)){2}",
        suffixes=(".dets",),
    ),
    _Foreign("SQLite", mark=rb"SQLite format"),
    _Foreign("Weka's ARFF", mark=rb"(?i)(?:%.*\n|\s)*@relation\b", suffixes=(".arff",)),
    _Foreign(
        "compressed with bzip2, zstd or 7-Zip (use .gz, .xz or .zip)", mark=rb"BZh\d1AY|\x28\xb5\x2f\xfd|7z\xbc\xaf"
    ),
    _Foreign("compressed, but not named .gz, .xz or .zip", mark=rb"\x1f\x8b|\xfd7zXZ"),
)


def known_format(path: Path, advice: str) -> str | None:
    """The name of a format that has a reader, or None for other text. One that has none is refused with `advice`."""
    suffix = suffix_of(path)
    with open_binary(path) as file:
        start = file.read(_START_BYTES).removeprefix(BOM_UTF8).lstrip()
    known = next((kind for kind, signature in _READ.items() if re.match(signature, start)), None)
    # CFN starts as JSON does, and a table of logarithms as UAI does.
    if known and suffix not in (".cfn", ".lg"):
        return known
    for formats, remedy in (_NETWORKS, SAVE_AS_NETWORK), (_FOREIGN, advice):
        for name, mark, suffixes in formats:
            if suffix in suffixes or (mark and re.match(mark, start)):
                raise InputError(f"it is {name}, which orderopt does not read; {remedy}")
    # MATLAB's version 4 has no mark, and its -ascii files are tables.
    return "matlab" if suffix == ".mat" and b"\0" in start else _SUFFIXES.get(suffix)

"""Knows a format by its first bytes or its suffix, before anything tries it as a table."""

import re
from codecs import BOM_UTF8
from pathlib import Path

from orderopt.files.access import open_binary, suffix_of
from orderopt.support.errors import InputError

_START_BYTES = 4096
"""Not tuned: enough to pass the comments or the XML prologue before a format's mark."""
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
_SUFFIXES = {".npy": "numpy", ".npz": "numpy", ".mtx": "matrix-market"} | {
    f".{kind}": kind for kind in ("graphml", "uai", "bif", "json")
}
_REFUSED_SUFFIXES = (
    ".xmlbif .bifxml .xbif .xdsl .dsl .hkb .oobn .dsc .xbn .dne .neta .pgmx .o3prm .erg .ergo .fg .wcsp .cfn .lg .wcnf "
    ".opb .wbo .gml .gexf .gv .paj .g6 .s6 .dem .dets .lp .mps .xlsx .xlsm .ods .parquet .feather .h5 .hdf5 .jld2 "
    ".rds .rdata .rda .pkl .pickle .gpickle .pt .arff"
)
_REFUSED_MARKS = {
    "XML other than GraphML": rb"<\?xml|<(?i:bif|smile|gexf)\b",
    "Hugin's NET or the like": rb"(?:%.*\s+)*+(?:net(?:\s+\w+)?|class\s+\w+|node\s+\w+)\s*\{\s",
    "Microsoft's DSC": _C_COMMENTS + rb'belief\s+network\s+"',
    "Netica's DNE": rb"// ~->\[DNET",
    "a weighted CNF": rb"(?:c.*\n|\s)*+p wcnf ",
    "a problem in OPB": rb"\* #variable=",
    "GML": rb'(?:Creator ".*\s+)?(?:Version .*\s+)?graph\s*\[',
    "Graphviz DOT": rb"(?:strict\s+)?(?:di)?graph\b[^\n{]*\s*\{",
    "Pajek": rb"(?i)\*(?:vertices|network)\b",
    "LEDA": rb"LEDA\.GRAPH",
    "TSPLIB": rb"(?s)NAME\s*:.*\nDIMENSION\s*:",
    "graph6 or sparse6": rb">>(?:graph|sparse)6<<",
    "Weka's ARFF": rb"(?i)(?:%.*\n|\s)*@relation\b",
    "stim's detector error model": rb"(?:#.*\s+)*+(?:error\S*\) [DL]\d|detector[( ][D\d]|repeat \d+ \{)",
    "stim's dets format (it lacks the number of detectors, so write the shots in the format 01)": (
        rb"(?:shot(?: [DLM]\d+)* *(?:\r?\n|\Z)){2}"
    ),
    "a tree decomposition (give it as --order or --start)": rb"(?:c.*\n)*s td \d",
    "a MATLAB 7.3 file (save it with -v7)": rb"MATLAB 7",
    "dimod's binary format (save the JSON of to_serializable)": rb"DIMOD[A-Z]{3}",
    "a pickle (these are never loaded, as one could run any code)": rb"\x80[\x02-\x05]",
    "an Excel or OpenDocument workbook": rb"(?s)\xd0\xcf\x11\xe0|PK.*(?:\[Content_Types|xl/|opendocument)",
    "Parquet, Arrow, HDF5 or SQLite": rb"PAR1\x15|ARROW1\0|\x89HDF|SQLite format",
    "compressed, and no .gz, .xz or .zip by name": rb"BZh\d1AY|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b|\xfd7zXZ",
}
"""Formats that have no reader. Many would otherwise pass for a table."""


def known_format(path: Path, advice: str) -> str | None:
    """The name of a format that has a reader, or None for other text. One that has none is refused with `advice`."""
    suffix = suffix_of(path)
    with open_binary(path) as file:
        start = file.read(_START_BYTES).removeprefix(BOM_UTF8).lstrip()
    known = next((kind for kind, signature in _READ.items() if re.match(signature, start)), None)
    # CFN starts as JSON does, and a table of logarithms as UAI does.
    if known and suffix not in (".cfn", ".lg"):
        return known
    name = next((name for name, mark in _REFUSED_MARKS.items() if re.match(mark, start)), None)
    if name or suffix in _REFUSED_SUFFIXES.split():
        raise InputError(f"it is {name or f'a {suffix} file'}, which orderopt does not read; {advice}")
    # MATLAB's version 4 has no mark, and its -ascii files are tables.
    return "matlab" if suffix == ".mat" and b"\0" in start else _SUFFIXES.get(suffix)

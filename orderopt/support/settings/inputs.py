"""Where a job's graph and samples come from, and how they are read."""

from dataclasses import dataclass

from orderopt.support.settings import DEFAULT_PENALTY, GRAPH_NAMES, Options, setting

GRAPH_FORMATS = (
    *("edges", "gset", "maxcut", "matrix", "terms", "adjlist", "pace", "metis", "uai", "bif", "cnf"),
    *("coo", "ising", "qubo", "qubo-matrix", "qubist", "mqlib", "biqmac"),
)
"""Those that `--graph-format` can name. The others always show what they are."""


@dataclass(frozen=True)
class InputSettings(Options):
    graph: str | None = setting(
        str, None, "NAME|FILE", f"the file of a graph or a model, or one of {GRAPH_NAMES}", "learned from --samples"
    )
    samples: str | None = setting(
        str, None, "FILE", "a table with a column for each variable, such as a CSV; dwave downloads the D-Wave samples"
    )
    couplings: str | None = setting(
        str,
        None,
        "NAME",
        "give the graph a model: ferromagnet, glass or uniform-glass",
        "its own, or else ferromagnet",
    )
    instance: int | None = setting(int, None, "N", "the seed from which --couplings are drawn", "that of --seed")
    evidence: str | None = setting(str, None, "FILE", "observed variables, as a UAI .evid file")
    given: str | None = setting(str, None, "A=yes,B=2", "observed variables and their values")
    broken: float = setting(float, 0.0, "F", "remove this share of the nodes, always the same ones")
    penalty: float = setting(float, DEFAULT_PENALTY, "C", "the penalty when a graph is learned; more gives fewer edges")
    threshold: float | None = setting(
        float, None, "T", "drop couplings no stronger than this", "from the data when learning, else none"
    )
    graph_format: str | None = setting(str, None, "NAME", f"one of {', '.join(GRAPH_FORMATS)}", "detected")
    graph_header: str | None = setting(
        str, None, "yes|no", "whether the graph file's first row holds names or sizes", "detected"
    )
    edge_columns: str | None = setting(
        str, None, "U,V[,W]", "an edge list's ends and weight, by name or number from 1", "detected"
    )
    repeats: str | None = setting(
        str, None, "sum|mean", "how to join the weights of an edge that is listed twice", "they must agree"
    )
    problem: int | None = setting(int, None, "N", "which problem of an OR-Library file, from 1", "its only one")
    header: str | None = setting(str, None, "yes|no", "whether the samples' first row holds names", "detected")
    column_roles: str | None = setting(
        str,
        None,
        "A=ROLE,…",
        "how to read columns, by name or number: as a variable, text (categories), count (the rows' weights), "
        "ignore, decimal-point, decimal-comma, day-first or month-first",
        "detected",
    )
    weights: str | None = setting(str, None, "COLUMN", "the column of the rows' counts or weights", "detected")

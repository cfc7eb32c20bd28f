"""The settings of one search. The flags of `search` and the keys of a batch file both come from here.

It imports nothing heavy, so that `--help` is quick.
"""

from dataclasses import dataclass, field
from typing import Any

DEFAULT_MODEL_ORDER = 3
DEFAULT_PENALTY = 0.4
DEFAULT_HOLDOUT = 0.2
DEFAULT_COUNT = 100_000
DEFAULT_TRAIN_COUNT = 250_000
DEFAULT_MEMORY_MB = 2048
GRAPH_NAMES = "dwave, grid:L, grid:RxC, torus:L, cubic:L, chimera:M, pegasus:M, zephyr:M"


def _setting(kind: type, default: Any, metavar: str, meaning: str, unset: str = "none") -> Any:
    """`unset` words the default where that is None."""
    shown = unset if default is None else "off" if kind is bool else str(default)
    return field(default=default, metadata={"kind": kind, "metavar": metavar, "meaning": meaning, "default": shown})


@dataclass(frozen=True)
class Settings:
    graph: str | None = _setting(
        str, None, "NAME|FILE", f"a graph file, or one of {GRAPH_NAMES}", "learned from --samples"
    )
    samples: str | None = _setting(
        str, None, "FILE", "spin samples; the name dwave downloads the public D-Wave file once"
    )
    method: str = _setting(str, "auto", "NAME", "auto, greedy, local, cpsat, exact or optuna")
    objective: str = _setting(str, "dk", "NAME", "dk for (d, K), terms for the term count, or fit for held-out loss")
    model_order: int = _setting(int, DEFAULT_MODEL_ORDER, "O", "terms have at most O − 1 parents")
    time_limit: float | None = _setting(
        float, None, "S", "seconds of search", "until it stalls; exact and cpsat, until proved"
    )
    steps: int | None = _setting(int, None, "N", "a repeatable budget; about 20 million steps take a second")
    seed: int = _setting(int, 0, "N", "the random seed")
    jobs: int = _setting(int, 1, "N", "cores to use, or -1 for all")
    start: str | None = _setting(str, None, "FILE", "an order to start from, by name or as JSON, a list, .npz or .td")
    first: str | None = _setting(str, None, "A,B", "variables to sample first, in this sequence")
    max_d: int | None = _setting(
        int, None, "D", "the largest parent set that --objective fit may use", "the least d found"
    )
    memory: int = _setting(int, DEFAULT_MEMORY_MB, "MB", "the memory cap of the exact search")
    storage: str | None = _setting(str, None, "FILE|URL", "a journal file or database for --method optuna", "in memory")
    study: str | None = _setting(str, None, "NAME", "the study's name in --storage", "derived from the graph")
    evaluate: bool = _setting(bool, False, "", "fit and sample each order, and report its error")
    l1: float | None = _setting(float, None, "X", "the L1 weight of the conditionals' fit", "from the number of reads")
    holdout: float | None = _setting(
        float, None, "F", "the share of reads held out", f"{DEFAULT_HOLDOUT} with --evaluate, else 0"
    )
    count: int = _setting(int, DEFAULT_COUNT, "N", "samples to generate for the error ε")
    train_count: int = _setting(
        int, DEFAULT_TRAIN_COUNT, "N", "samples to draw from the graph's model when there is no --samples"
    )
    couplings: str | None = _setting(
        str,
        None,
        "NAME",
        "give the graph a model: ferromagnet, glass or uniform-glass",
        "its own, or else ferromagnet",
    )
    broken: float = _setting(float, 0.0, "F", "remove this share of the nodes, always the same ones")
    penalty: float = _setting(float, DEFAULT_PENALTY, "C", "RISE's penalty constant, for learning the graph")
    threshold: float | None = _setting(
        float, None, "T", "drop couplings no stronger than this", "from the data when learning, else none"
    )
    graph_format: str | None = _setting(
        str, None, "NAME", "edges, matrix, coo or pace, where a text file is ambiguous", "detected"
    )
    graph_header: str | None = _setting(
        str, None, "yes|no", "whether the graph file's first row holds names", "detected"
    )
    header: str | None = _setting(str, None, "yes|no", "whether the samples' first row holds names", "detected")
    first_column: str | None = _setting(
        str, None, "NAME", "what the samples' first column is: spin, count or index", "detected"
    )

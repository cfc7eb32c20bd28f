"""What is timed. Searches get a fixed number of steps, so their growth is that of the work around the steps."""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import orderopt
from evaluation.timing import inputs
from evaluation.timing.inputs import categories, derived_network, derived_strip, file, lattice, numbers, spins, strip

_STEPS = 5_000_000
_PACKAGES = {"categories.parquet": "pyarrow", "alignment.fasta": "Bio"}
"""The optional package that a format needs."""


class Sizes(NamedTuple):
    unit: str
    tiny: int
    usual: int


class Job(NamedTuple):
    name: str
    """The function, method or command, and after a comma what it is given."""
    sizes: Sizes | None
    prepare: Callable[[int], Any]
    """From a size to the call that is timed, or to a command's arguments."""


_NODES, _FILE_NODES = Sizes("nodes", 9, 800), Sizes("nodes", 9, 3000)
_VARIABLES, _TENSORS = Sizes("variables", 4, 300), Sizes("tensors", 9, 1000)
_READS, _ROWS, _DRAWS = Sizes("rows", 50, 5000), Sizes("rows", 50, 2000), Sizes("rows", 1, 100_000)
_CASES, _COLUMNS = Sizes("rows", 1, 2000), Sizes("columns", 2, 20)


def _job(name: str, sizes: Sizes, make: Callable[[int], Any], call: Callable[[Any], object]) -> Job:
    return Job(name, sizes, lambda size: partial(call, make(size)))


def _readers(read: Callable[[str], object], names: dict[str, Any], sizes: Sizes) -> list[Job]:
    usable = [name for name in names if name not in _PACKAGES or find_spec(_PACKAGES[name])]
    return [_job(f"{read.__name__}, {name}", sizes, partial(file, name), read) for name in usable]


def _questions(kind: str, sizes: Sizes, make: Callable[[int], tuple[Any, Any]]) -> list[Job]:
    """`make` gives a model, and rows with gaps."""
    names = "log_prob", "probabilities", "likeliest", "impute"
    return [_job(f"{name}, {kind}", sizes, make, partial(_answer, name)) for name in names]


def _answer(method: str, question: tuple[Any, Any]) -> object:
    return getattr(question[0], method)(question[1])


def _one_case(variables: int) -> tuple[Any, dict[str, str | None]]:
    return derived_network(variables), {f"v{at}": "high" if at % 10 == 3 else None for at in range(variables)}


def _reports(kind: str, sizes: Sizes, make: Callable[[int], Any]) -> list[Job]:
    return [
        _job(f"to_json, {kind}", sizes, make, lambda result: result.to_json()),
        _job(f"plot, {kind}", sizes, make, lambda result: result.plot().savefig(io.BytesIO())),
    ]


def _compare(reads: int) -> Callable[[], object]:
    return partial(orderopt.compare, strip(16), {"rows": "sequential"}, spins(reads, 16))


def _optimizer(count: int) -> Callable[[], object]:
    return partial(orderopt.PathOptimizer(steps=_STEPS), *inputs.tensors(count))


def _data(reads: int) -> orderopt.Data:
    return orderopt.as_samples(spins(reads))


FUNCTIONS: list[Job] = [
    *_readers(orderopt.read_graph, inputs.GRAPH_FILES, _FILE_NODES),
    *_readers(orderopt.read_graph, inputs.MATRIX_FILES, Sizes("cells", 256, 100_000)),
    *_readers(orderopt.read_graph, inputs.NETWORK_FILES, _VARIABLES),
    *_readers(orderopt.read_samples, inputs.SPIN_FILES, _READS),
    *_readers(orderopt.read_table, inputs.TABLE_FILES, _READS),
    _job("read_graph, a name", _FILE_NODES, lambda nodes: f"grid:3x{nodes // 3}", orderopt.read_graph),
    _job("factor_graph", _VARIABLES, inputs.factors, orderopt.factor_graph),
    _job("as_samples", _READS, spins, orderopt.as_samples),
    _job("to_array", _READS, _data, orderopt.Data.to_array),
    _job("to_frame", _READS, _data, orderopt.Data.to_frame),
    _job("split", _READS, _data, lambda data: data.split(0.2)),
    _job("find_order, lattice", _NODES, lattice, partial(orderopt.find_order, objective="dk", steps=_STEPS)),
    _job("find_order, couplings", Sizes("nodes", 9, 100), strip, partial(orderopt.find_order, steps=_STEPS)),
    _job("find_order, network", _VARIABLES, partial(file, "network.uai"), partial(orderopt.find_order, steps=_STEPS)),
    _job("find_order, spins", _READS, spins, lambda rows: orderopt.find_order(samples=rows, steps=_STEPS)),
    _job("score_order", _FILE_NODES, strip, lambda graph: orderopt.score_order(graph, "sequential")),
    _job("mask", _NODES, inputs.scored, orderopt.OrderScore.mask),
    _job("dag", _NODES, inputs.scored, orderopt.OrderScore.dag),
    _job("write_order", _FILE_NODES, inputs.scored, lambda score: orderopt.write_order(score, "written.json")),
    Job("read_order", _FILE_NODES, lambda nodes: partial(orderopt.read_order, file("order.json", nodes), strip(nodes))),
    *_reports("order", _NODES, inputs.scored),
    Job("compare", _READS, _compare),
    _job("find_path", _TENSORS, inputs.tensors, lambda network: orderopt.find_path(*network, steps=_STEPS)),
    _job(
        "find_path, in 1 MB",
        _TENSORS,
        inputs.tensors,
        lambda network: orderopt.find_path(*network, steps=_STEPS, memory="1MB"),
    ),
    Job("PathOptimizer", _TENSORS, _optimizer),
    *(
        [_job("to_cotengra", _TENSORS, inputs.found_path, lambda path: path.to_cotengra())]
        * bool(find_spec("cotengra"))
    ),
    *_reports("path", _TENSORS, inputs.found_path),
    _job("derive, strip", _NODES, strip, orderopt.derive),
    _job("derive, lowest state", _NODES, strip, partial(orderopt.derive, beta=float("inf"))),
    _job("derive, wide lattice, 2 s", Sizes("nodes", 9, 900), lattice, partial(orderopt.derive, time_limit=2)),
    _job("derive, network", _VARIABLES, partial(file, "network.uai"), orderopt.derive),
    _job("DerivedSampler", _NODES, inputs.energy, lambda bqm: orderopt.DerivedSampler().sample(bqm, beta=1.0, seed=0)),
    *_reports("derivation", _NODES, derived_strip),
    _job("marginals", _NODES, derived_strip, orderopt.DerivedModel.marginals),
    _job("marginal_errors", _NODES, derived_strip, orderopt.DerivedModel.marginal_errors),
    Job("average", _DRAWS, lambda count: partial(derived_strip(64).average, lambda rows: rows[:, 0], count + 1, 0)),
    Job("log_weights", _READS, lambda reads: partial(derived_strip(64).log_weights, spins(reads))),
    _job("learn_ising, rows", _READS, spins, orderopt.learn_ising),
    _job("learn_ising, columns", Sizes("columns", 4, 32), partial(spins, 5000), orderopt.learn_ising),
    _job("fit, rows of spins", _READS, lambda reads: spins(reads, 16), orderopt.fit),
    _job("fit, columns of spins", Sizes("columns", 4, 16), partial(spins, 2000), orderopt.fit),
    Job("fit, given an order", _READS, lambda reads: partial(orderopt.fit, spins(reads), strip(64), "sequential")),
    _job("fit, rows of categories", _ROWS, lambda rows: categories(rows, 10, gaps=0.1), orderopt.fit),
    _job("fit, columns of categories", _COLUMNS, partial(categories, 1000), orderopt.fit),
    _job("fit, rows of numbers", _ROWS, numbers, orderopt.fit),
    _job("fit, columns of numbers", Sizes("columns", 2, 10), partial(numbers, 500), orderopt.fit),
    *_reports("fit", Sizes("columns", 4, 16), inputs.fitted_spins),
    Job("sample, spins", _DRAWS, lambda count: partial(derived_strip(64).sample, count, 0)),
    Job("sample, given a spin", _DRAWS, lambda count: partial(derived_strip(64).sample, count, 0, {30: 1})),
    Job("sample_frame", _DRAWS, lambda count: partial(derived_network(20).sample_frame, count, 0)),
    Job("sample_blocks", _DRAWS, lambda count: partial(sum, map(len, derived_strip(64).sample_blocks(count, 0)))),
    Job("log_prob, spins", _READS, lambda reads: partial(derived_strip(64).log_prob, spins(reads))),
    *_questions("fitted table", _CASES, lambda rows: (inputs.fitted_table(20), categories(rows, gaps=0.2))),
    *_questions("one case of a network", _VARIABLES, _one_case),
    _job("term_table", Sizes("nodes", 9, 64), derived_strip, orderopt.DerivedModel.term_table),
    _job("write_model", _NODES, derived_strip, lambda model: orderopt.write_model(model, "written.npz")),
    _job("read_model", _NODES, partial(file, "strip.npz"), orderopt.read_model),
]


def _command(name: str, sizes: Sizes, flag: str, file_name: str, *others: object) -> Job:
    return Job(name, sizes, lambda size: [name.partition(",")[0], flag, file(file_name, size), *others])


def _on_rows(name: str, *others: object) -> Job:
    def arguments(rows: int) -> list[object]:
        return [name, "--model", file("network.npz", 20), "--samples", file("categories.csv", rows), *others]

    return Job(name, _ROWS, arguments)


COMMANDS: list[Job] = [
    Job("help", None, lambda _: ["--help"]),
    Job("compile, with nothing to do", None, lambda _: ["compile", "--jobs", 1]),
    Job("search, grid:6", None, lambda _: ["search", "--graph", "grid:6"]),
    _command("search, lattice", _FILE_NODES, "--graph", "pace.gr", "--steps", _STEPS),
    _command("score", _FILE_NODES, "--graph", "strip.csv", "--order", "sequential"),
    _command("path", _TENSORS, "--network", "tensors.json", "--steps", _STEPS),
    _command("derive, strip", _NODES, "--graph", "strip.csv", "--out", "written.npz"),
    _command("derive, network", _VARIABLES, "--graph", "network.bif"),
    _command("learn", _READS, "--samples", "spins.npy"),
    _command("fit", _ROWS, "--samples", "categories.csv", "--out", "written.npz"),
    Job(
        "sample", _DRAWS, lambda count: ["sample", "--model", file("strip.npz", 64), "--count", count, "--out", "x.csv"]
    ),
    _on_rows("log-prob"),
    _on_rows("impute"),
    _on_rows("probabilities", "--label", "v10"),
    _command("terms", Sizes("nodes", 9, 64), "--model", "strip.npz"),
    _command("values", _VARIABLES, "--model", "network.npz"),
    Job(
        "batch",
        Sizes("jobs", 1, 10),
        lambda jobs: ["batch", file("plan.toml", jobs), "--out", tempfile.mkdtemp(dir="."), "--jobs", 1],
    ),
]

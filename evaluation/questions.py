"""Every posterior of a Bayesian network for each of many cases, beside pyAgrum. Writes questions.csv.

The networks are those that come with pgmpy. Times are CPU seconds on one thread.
"""

import gzip
import tempfile
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import orderopt
from evaluation.harness import Experiment, Row


def posteriors(path: str, findings: int, count: int) -> Row:
    """Each case is a draw of the network, of which so many random leaves are observed."""
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        (unpacked := Path(folder, "network.bif")).write_bytes(gzip.decompress(Path(path).read_bytes()))
        network = pyagrum.loadBN(str(unpacked))
    leaves = sorted(name for name in network.names() if not network.children(name))

    # A first pass compiles the kernels and makes the cases.
    model, rng = orderopt.derive(path, jobs=1), np.random.default_rng(0)
    rows = model.sample_frame(count, seed=0).to_dict("records")
    cases = [{leaf: row[leaf] for leaf in rng.choice(leaves, findings, replace=False).tolist()} for row in rows]
    model.probabilities(cases)

    started = time.process_time()
    model = orderopt.derive(path, jobs=1)
    derived = time.process_time()
    ours = model.probabilities(cases).to_numpy()
    answered = time.process_time()
    singles = cases[:10]
    for case in singles:
        model.probabilities(case)
    peer_started = time.process_time()
    peer, theirs, values = pyagrum.LazyPropagation(network), [], model.values
    for case in cases:
        peer.setEvidence({label: values[label].index(value) for label, value in case.items()})
        peer.makeInference()
        theirs.append(np.concatenate([peer.posterior(label).toarray() for label in model.labels]))
    row = {
        "network": Path(path).name.partition(".")[0],
        "variables": len(model.labels),
        "derive_seconds": derived - started,
        "ms_a_case": 1000 * (answered - derived) / count,
        "ms_a_single_case": 1000 * (peer_started - answered) / len(singles),
        "pyagrum_ms_a_case": 1000 * (time.process_time() - peer_started) / count,
        "greatest_difference": float(np.abs(ours - theirs).max()),
    }
    return {"rows": [row]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    pgmpy = find_spec("pgmpy")
    if not (pgmpy and pgmpy.origin and find_spec("pyagrum")):
        print("Skipping it. It needs pgmpy and pyAgrum, which the `benchmarks` extra installs.")
        return
    name, findings, count = ("asia", [1], 2) if experiment.quick else ("munin", [10, 183], 100)
    path = Path(pgmpy.origin).parent / "utils" / "example_models" / f"{name}.bif.gz"
    cases = [{"path": str(path), "findings": each, "count": count} for each in findings]
    experiment.write("questions", experiment.run(posteriors, cases, workers=1), digits=3)


if __name__ == "__main__":
    main()

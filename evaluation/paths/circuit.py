"""Real contractions of a random circuit's amplitude in quimb: their CPU time, and how far the process grows."""

import math
import random
import resource
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import quimb.tensor

import orderopt
from evaluation.harness import Experiment, Row


def amplitude_network(side: int, depth: int) -> quimb.tensor.TensorNetwork:
    """Qubits on a square lattice. A layer has a random gate on each, and fSim gates on a quarter of the edges."""
    rng = random.Random(0)
    circuit = quimb.tensor.Circuit(side * side)
    for layer in range(depth):
        for qubit in range(side * side):
            circuit.apply_gate("U3", *(rng.uniform(0, 6.28) for _ in range(3)), qubit)
        parity, is_across = divmod(layer % 4, 2)
        for line in range(side):
            for place in range(parity, side - 1, 2):
                first = line * side + place if is_across else place * side + line
                circuit.apply_gate("FSIM", 1.5, 0.5, first, first + (1 if is_across else side))
    return circuit.amplitude_tn("0" * side * side, simplify_sequence="R")


def contraction(side: int, memory: str | None, seed: int) -> Row:
    network = amplitude_network(side, depth=12)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    found = orderopt.find_path(*network.get_inputs_output_size_dict(output_inds=()), memory=memory, seed=seed)
    started = time.process_time()
    amplitude = network.contract(all, output_inds=(), optimize=found.to_cotengra())
    seconds = time.process_time() - started
    return {
        "memory": memory,
        "seed": seed,
        "log2_flops": found.log2_flops,
        "log2_written": math.log2(found.to_cotengra().total_write()),
        "slices": found.slices,
        "peak_gb": found.peak * found.itemsize / 1e9,
        "growth_gb": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / 1e9,  # Linux counts in KiB.
        "search_seconds": found.seconds,
        "contraction_seconds": seconds,
        "magnitude": abs(amplitude),
    }


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    side, seeds = (2, 1) if experiment.quick else (6, 3)
    limits = [(None, 0), *(("1GB", seed) for seed in range(seeds))]
    # Each has a process of its own, since the most memory used is never reset.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        experiment.write("paths_circuit", [pool.submit(contraction, side, *limit).result() for limit in limits])


if __name__ == "__main__":
    main()

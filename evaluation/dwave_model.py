"""Regenerates the built-in `dwave` model from the public samples, with the settings of the paper's authors."""

import math
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

import orderopt
from orderopt.files.outputs import replacing

TARGET = Path(orderopt.__file__).parent / "graphs" / "dwave.csv"
CREDIT = """\
# An Ising model of 62 qubits of a D-Wave 2X: i, j, coupling, or i, i, field.
# Learned by `python -m evaluation.dwave_model` from 500,000 reads published by Lokhov, Vuffray,
# Misra and Chertkov at github.com/lanl-ansi/inverse_ising. See NOTICE for their licence.
"""


def learn_as_the_authors(samples: orderopt.Samples) -> orderopt.LearnedIsing:
    """Their weight is 0.2·sqrt(ln(4 / 0.05) / M), on the fields too, and they keep edges above 0.2."""
    penalty = 0.2 * math.sqrt(math.log(4 / 0.05) / math.log(samples.n**2 / 0.05))
    return orderopt.learn_ising(samples, penalty=penalty, threshold=0.2, penalise_fields=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--samples", default="dwave", help="the D-Wave samples (default: download them)")
    learned = learn_as_the_authors(orderopt.read_samples(parser.parse_args().samples))
    couplings = learned.couplings
    pairs = [(spin, spin) for spin in range(len(couplings))] + np.argwhere(np.triu(couplings, 1)).tolist()
    with replacing(TARGET) as file:
        file.write(CREDIT)
        file.writelines(f"{u + 1},{v + 1},{couplings[u, v]:.6f}\n" for u, v in pairs)
    print(f"wrote {learned.graph.number_of_edges()} couplings to {TARGET}")


if __name__ == "__main__":
    main()

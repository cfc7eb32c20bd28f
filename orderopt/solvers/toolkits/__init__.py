"""What the solvers use for each objective. An objective cannot hold these itself, as it lies below the solvers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.core.ordering.objectives.size import SmallestTables
from orderopt.solvers.pacing import ProofShare, table_proof_share
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.prover import Prover
from orderopt.solvers.proof.tables import MAX_PROVED_NODES, table_prover
from orderopt.solvers.proof.widths import width_prover
from orderopt.solvers.toolkits.stages import RoughTableStages, Stages, TableStages, WidthStages
from orderopt.solvers.trees.annealing import Rotator, WidthAnnealer
from orderopt.solvers.trees.table_annealing import TableAnnealer
from orderopt.support.budget import Budget


class Toolkit(NamedTuple):
    stages: type[Stages]
    """The reductions and the bound."""
    annealer: Callable[[Objective, EliminationTree, np.random.Generator], Rotator]
    prover: Callable[[Solution, np.random.Generator, bool], Prover]
    """The flag says whether it may first strip the order's needless fill."""
    proof_share: Callable[[Solution, Budget], Callable[[], float]]
    """Makes the function that says what share of the work the prover deserves now."""
    most_proved_nodes: float = math.inf
    exploring_stages: type[Stages] | None = None
    """Reductions that lose the optimum, but leave a core that gives a good start."""


TOOLKITS: dict[type[Objective], Toolkit] = {
    Objective: Toolkit(  # type: ignore[type-abstract]
        stages=WidthStages,
        annealer=WidthAnnealer,
        prover=lambda solution, rng, strips_fill: width_prover(solution, rng.spawn(1)[0], strips_fill),
        proof_share=ProofShare,
    ),
    SmallestTables: Toolkit(
        stages=TableStages,
        annealer=TableAnnealer,
        prover=lambda solution, *_: table_prover(solution),
        proof_share=lambda solution, _: lambda: table_proof_share(solution),
        most_proved_nodes=MAX_PROVED_NODES,
        exploring_stages=RoughTableStages,
    ),
}
"""An objective has the toolkit of its nearest base class. The first serves any cost of the parent sets' sizes."""


def toolkit_of(objective: Objective) -> Toolkit:
    return next(TOOLKITS[kind] for kind in type(objective).__mro__ if kind in TOOLKITS)

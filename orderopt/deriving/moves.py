"""The moves that suit a model."""

from orderopt.core.ising import IsingModel
from orderopt.deriving.clusters.flips import ClusterMetropolis, find_clusters
from orderopt.deriving.constraints.exchanges import ExchangeMetropolis
from orderopt.deriving.constraints.finding import find_constraints
from orderopt.deriving.metropolis import Metropolis
from orderopt.support.budget import Checkpoint, carry_on


def metropolis_for(ising: IsingModel, checkpoint: Checkpoint = carry_on, may_leap: bool = True) -> Metropolis:
    """Clusters are only sought if the moves `may_leap` between valleys."""
    if constraints := find_constraints(ising):
        return ExchangeMetropolis(ising, constraints)
    clusters = find_clusters(ising, checkpoint) if may_leap else None
    return ClusterMetropolis(ising, clusters) if clusters else Metropolis(ising)

"""A known model: its variables, its terms or its factors, and a constant."""

from dataclasses import dataclass

from orderopt.core.factors import FactorModel
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.variables import Variables


@dataclass(frozen=True, eq=False)
class Model:
    """A state's energy is `constant` less its log-weight under `spins` or `factors`. Just one of those is set."""

    variables: Variables
    spins: IsingModel | None = None
    """Its variables are coded as bits, whatever their two values are called."""
    factors: FactorModel | None = None
    constant: float = 0.0

    @property
    def graph(self) -> Graph:
        """Each term or factor is a clique of it."""
        body = self.spins or self.factors
        assert body is not None
        return body.graph

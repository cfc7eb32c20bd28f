"""What a search minimises. A new kind is one file here and one line in the table."""

from orderopt.core.ordering.objectives.dk import LeastWidth
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.core.ordering.objectives.size import SmallestTables
from orderopt.core.ordering.objectives.terms import BestFit, FewestTerms

OBJECTIVES: dict[str, type[Objective]] = {
    "dk": LeastWidth,
    "terms": FewestTerms,
    "size": SmallestTables,
    "fit": BestFit,
}

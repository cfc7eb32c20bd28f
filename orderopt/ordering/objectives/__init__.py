"""What a search minimises. A new kind is one file here and one line in the table."""

from orderopt.ordering.objectives.dk import LeastWidth
from orderopt.ordering.objectives.fit import BestFit
from orderopt.ordering.objectives.interface import Objective
from orderopt.ordering.objectives.size import SmallestTables
from orderopt.ordering.objectives.terms import FewestTerms

OBJECTIVES: dict[str, type[Objective]] = {
    "dk": LeastWidth,
    "terms": FewestTerms,
    "size": SmallestTables,
    "fit": BestFit,
}

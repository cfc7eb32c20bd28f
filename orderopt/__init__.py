"""Find, prove and check variable orders for autoregressive Ising models.

Only the names in `__all__` are public. They load on first use, so that `--help` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "2.0.0"

if TYPE_CHECKING:
    from orderopt.api.comparison import Comparison, OrderEvaluation, compare
    from orderopt.api.data_input import as_samples, read_samples, read_table
    from orderopt.api.derived_model import DerivedModel, DerivedModels
    from orderopt.api.deriving import DerivationInterrupted, derive
    from orderopt.api.finding import find_order
    from orderopt.api.fitted_model import FittedModel
    from orderopt.api.fitting import FitInterrupted, fit
    from orderopt.api.learning import LearnedIsing, learn_ising
    from orderopt.api.model import AutoregressiveModel
    from orderopt.api.model_files import read_model, write_model
    from orderopt.api.order_files import read_order, write_order
    from orderopt.api.path_optimizer import PathOptimizer
    from orderopt.api.paths import ContractionPath, PathInterrupted, find_path
    from orderopt.api.reports.fit import FitReport
    from orderopt.api.results import OrderScore, SearchInterrupted, SearchResult
    from orderopt.api.sampler import DerivedSampler
    from orderopt.api.scoring import score_order
    from orderopt.core.data import Data, Records, Samples
    from orderopt.deriving.thermodynamics import Thermodynamics
    from orderopt.files.graphs.reading import read_graph
    from orderopt.files.objects.factors import factor_graph
    from orderopt.support.errors import ConvergenceWarning, InputError, InputWarning
    from orderopt.support.interrupts import Interrupted

_MODULES = {
    "api.comparison": ["Comparison", "OrderEvaluation", "compare"],
    "api.data_input": ["as_samples", "read_samples", "read_table"],
    "api.derived_model": ["DerivedModel", "DerivedModels"],
    "api.deriving": ["DerivationInterrupted", "derive"],
    "api.finding": ["find_order"],
    "api.fitted_model": ["FittedModel"],
    "api.fitting": ["FitInterrupted", "fit"],
    "api.learning": ["LearnedIsing", "learn_ising"],
    "api.model": ["AutoregressiveModel"],
    "api.model_files": ["read_model", "write_model"],
    "api.order_files": ["read_order", "write_order"],
    "api.path_optimizer": ["PathOptimizer"],
    "api.paths": ["ContractionPath", "PathInterrupted", "find_path"],
    "api.reports.fit": ["FitReport"],
    "api.results": ["OrderScore", "SearchInterrupted", "SearchResult"],
    "api.sampler": ["DerivedSampler"],
    "api.scoring": ["score_order"],
    "core.data": ["Data", "Records", "Samples"],
    "deriving.thermodynamics": ["Thermodynamics"],
    "files.graphs.reading": ["read_graph"],
    "files.objects.factors": ["factor_graph"],
    "support.errors": ["ConvergenceWarning", "InputError", "InputWarning"],
    "support.interrupts": ["Interrupted"],
}
__all__ = [
    "AutoregressiveModel",
    "Comparison",
    "ContractionPath",
    "ConvergenceWarning",
    "Data",
    "DerivationInterrupted",
    "DerivedModel",
    "DerivedModels",
    "DerivedSampler",
    "FitInterrupted",
    "FitReport",
    "FittedModel",
    "InputError",
    "InputWarning",
    "Interrupted",
    "LearnedIsing",
    "OrderEvaluation",
    "OrderScore",
    "PathInterrupted",
    "PathOptimizer",
    "Records",
    "Samples",
    "SearchInterrupted",
    "SearchResult",
    "Thermodynamics",
    "as_samples",
    "compare",
    "derive",
    "factor_graph",
    "find_order",
    "find_path",
    "fit",
    "learn_ising",
    "read_graph",
    "read_model",
    "read_order",
    "read_samples",
    "read_table",
    "score_order",
    "write_model",
    "write_order",
]


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"orderopt.{module}"), name)
    raise AttributeError(f"module 'orderopt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

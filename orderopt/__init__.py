"""Find, prove and check variable orders for autoregressive Ising models.

Only the names in `__all__` are public. They load on first use, so that `--help` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "1.2.0"

if TYPE_CHECKING:
    from orderopt.api.comparison import Comparison, OrderEvaluation, compare
    from orderopt.api.data_input import as_samples, read_samples, read_table
    from orderopt.api.derived_model import DerivedModel, DerivedModels
    from orderopt.api.deriving import DerivationInterrupted, derive
    from orderopt.api.finding import find_order, score_order
    from orderopt.api.learning import FitInterrupted, fit, learn_ising
    from orderopt.api.model import AutoregressiveModel
    from orderopt.api.model_files import read_model, write_model
    from orderopt.api.path_optimizer import PathOptimizer
    from orderopt.api.paths import ContractionPath, PathInterrupted, find_path
    from orderopt.api.results import OrderScore, SearchInterrupted, SearchResult
    from orderopt.api.sampler import DerivedSampler
    from orderopt.core.data import Data, Records, Samples
    from orderopt.deriving.thermodynamics import Thermodynamics
    from orderopt.files.graphs.reading import read_graph
    from orderopt.files.objects.factors import factor_graph
    from orderopt.files.stored.orders import read_order, write_order
    from orderopt.fitting.learning.rise import LearnedIsing
    from orderopt.support.errors import ConvergenceWarning, InputError, InputWarning
    from orderopt.support.interrupts import Interrupted

_MODULES = {
    "support.interrupts": ["Interrupted"],
    "api.deriving": ["DerivationInterrupted", "derive"],
    "api.derived_model": ["DerivedModel", "DerivedModels"],
    "api.sampler": ["DerivedSampler"],
    "deriving.thermodynamics": ["Thermodynamics"],
    "api.comparison": ["Comparison", "OrderEvaluation", "compare"],
    "support.errors": ["ConvergenceWarning", "InputError", "InputWarning"],
    "files.objects.factors": ["factor_graph"],
    "files.graphs.reading": ["read_graph"],
    "api.model_files": ["read_model", "write_model"],
    "files.stored.orders": ["read_order", "write_order"],
    "api.data_input": ["as_samples", "read_samples", "read_table"],
    "api.finding": ["find_order", "score_order"],
    "api.paths": ["ContractionPath", "PathInterrupted", "find_path"],
    "api.path_optimizer": ["PathOptimizer"],
    "api.model": ["AutoregressiveModel"],
    "fitting.learning.rise": ["LearnedIsing"],
    "core.data": ["Data", "Records", "Samples"],
    "api.learning": ["FitInterrupted", "fit", "learn_ising"],
    "api.results": ["OrderScore", "SearchInterrupted", "SearchResult"],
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

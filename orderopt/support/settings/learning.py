"""The options of a fit, and the settings of the command that runs one."""

import math
from dataclasses import dataclass

from orderopt.support.errors import require
from orderopt.support.settings import DEFAULT_MODEL_ORDER, Options, setting
from orderopt.support.settings.inputs import InputSettings

ROUTES = ("full", "selected", "derived", "auto")
SPIN_ROUTES = ("full", "derived")
"""Those that take only variables with two values, and no gaps."""


@dataclass(frozen=True)
class FitOptions(Options):
    conditionals: str | None = setting(
        str,
        None,
        "NAME",
        "how a variable depends on earlier ones: full polynomials, selected terms, derived from learned couplings, "
        "or auto for whichever is best on the validation rows",
        "auto; full with --model-order or --l1",
    )
    model_order: int = setting(int, DEFAULT_MODEL_ORDER, "O", "full polynomials have terms of at most O − 1 parents")
    l1: float | None = setting(float, None, "X", "the L1 weight of full polynomials", "from the number of rows")
    time_limit: float | None = setting(float, None, "S", "seconds for the fit", "a fixed amount of work")
    seed: int = setting(int, 0, "N", "the random seed")
    jobs: int = setting(int, 1, "N", "cores to use, or -1 for all")


@dataclass(frozen=True)
class FitSettings(FitOptions, InputSettings):
    """The flags of `fit`."""

    valid: str | None = setting(str, None, "FILE", "rows on which to tune and check the model", "a share of --samples")
    missing: str | None = setting(
        str, None, "unknown|level", "whether a gap is an unknown value, or a value of its own", "unknown"
    )


def check_polynomials(model_order: int, l1: float | None) -> None:
    require(model_order >= 1, f"the model order must be 1 or more, not {model_order}")
    require(l1 is None or 0 <= l1 < math.inf, f"the L1 weight must be 0 or more, not {l1}")


def check_route(name: str | None) -> None:
    require(name in ROUTES, f"unknown conditionals {name!r}; choose from {', '.join(ROUTES)}")

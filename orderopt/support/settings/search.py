"""The options of a search and of an evaluation, and the settings of a job that runs both."""

from dataclasses import dataclass

from orderopt.support.errors import require
from orderopt.support.settings import (
    DEFAULT_COUNT,
    DEFAULT_HOLDOUT,
    DEFAULT_MEMORY_MB,
    DEFAULT_MODEL_ORDER,
    DEFAULT_TRAIN_COUNT,
    Options,
    setting,
)
from orderopt.support.settings.inputs import InputSettings
from orderopt.support.settings.learning import check_polynomials, check_route


@dataclass(frozen=True)
class ModelOptions(Options):
    """The model that an order is for. A search and its evaluation must agree on it."""

    model_order: int = setting(int, DEFAULT_MODEL_ORDER, "O", "a term joins a variable to at most O − 1 parents")
    l1: float | None = setting(float, None, "X", "the L1 weight of the conditionals' fit", "from the number of rows")
    train_count: int = setting(
        int, DEFAULT_TRAIN_COUNT, "N", "samples to draw from the graph's model when there is no --samples"
    )
    seed: int = setting(int, 0, "N", "the random seed")
    conditionals: str = setting(str, "full", "NAME", "full, selected, derived or auto, as in `fit`")


@dataclass(frozen=True)
class SearchOptions(ModelOptions):
    method: str = setting(
        str,
        "auto",
        "NAME",
        "greedy is quickest, local anneals, auto adds some proof to that, exact and cpsat go on until it is proved, "
        "and optuna races local searches in a study",
    )
    objective: str = setting(
        str,
        "auto",
        "NAME",
        "dk for the least (d, K), terms for the fewest parameters, size for the smallest tables of exact inference, "
        "fit for the best fit to held-out samples, or auto to choose by the input",
    )
    time_limit: float | None = setting(
        float, None, "S", "seconds of search", "until it stops improving; exact and cpsat, until proved"
    )
    steps: int | None = setting(int, None, "N", "a repeatable limit on work; 2e7 steps take about a second")
    jobs: int = setting(int, 1, "N", "cores to use, or -1 for all")
    no_tie_break: bool = setting(bool, False, "", "return the first order of the least (d, K), whatever its fit")
    max_d: int | None = setting(
        int, None, "D", "the largest parent set that --objective fit may use", "the least d found"
    )
    memory: int = setting(int, DEFAULT_MEMORY_MB, "MB", "the memory cap of the exact search")
    storage: str | None = setting(str, None, "FILE|URL", "a journal file or database for --method optuna", "in memory")
    study: str | None = setting(str, None, "NAME", "the study's name in --storage", "derived from the graph")


@dataclass(frozen=True)
class EvaluationOptions(ModelOptions):
    holdout: float | None = setting(
        float, None, "F", "the share of the rows that is kept back for --evaluate", str(DEFAULT_HOLDOUT)
    )
    count: int = setting(int, DEFAULT_COUNT, "N", "samples to draw for ε, the error of means and covariances")


@dataclass(frozen=True)
class Settings(EvaluationOptions, SearchOptions, InputSettings):
    """The flags of `search`, and the keys of a batch file."""

    start: str | None = setting(str, None, "FILE", "an order to improve on: a file from --out, or a baseline's name")
    first: str | None = setting(str, None, "A,B", "variables to sample first, in this sequence")
    evaluate: bool = setting(bool, False, "", "fit a sampler in each order, and report its error")


def check_evaluation(options: EvaluationOptions) -> None:
    check_polynomials(options.model_order, options.l1)
    check_route(options.conditionals)
    require(options.count > 0 and options.train_count > 0, "--count and --train-count must be 1 or more")
    require(0 <= (options.holdout or 0) < 1, f"the held-out share must be from 0 to below 1, not {options.holdout}")

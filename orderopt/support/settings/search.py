"""The settings of one search."""

from dataclasses import dataclass

from orderopt.support.settings import (
    DEFAULT_COUNT,
    DEFAULT_HOLDOUT,
    DEFAULT_MEMORY_MB,
    DEFAULT_MODEL_ORDER,
    DEFAULT_TRAIN_COUNT,
    setting,
)
from orderopt.support.settings.inputs import InputSettings


@dataclass(frozen=True)
class Settings(InputSettings):
    method: str = setting(str, "auto", "NAME", "auto, greedy, local, cpsat, exact or optuna")
    objective: str = setting(str, "dk", "NAME", "dk for (d, K), terms for the term count, or fit for held-out loss")
    model_order: int = setting(int, DEFAULT_MODEL_ORDER, "O", "terms have at most O − 1 parents")
    time_limit: float | None = setting(
        float, None, "S", "seconds of search", "until it stalls; exact and cpsat, until proved"
    )
    steps: int | None = setting(int, None, "N", "a repeatable budget; about 20 million steps take a second")
    seed: int = setting(int, 0, "N", "the random seed")
    jobs: int = setting(int, 1, "N", "cores to use, or -1 for all")
    start: str | None = setting(str, None, "FILE", "an order to start from, by name or as JSON, a list, .npz or .td")
    first: str | None = setting(str, None, "A,B", "variables to sample first, in this sequence")
    max_d: int | None = setting(
        int, None, "D", "the largest parent set that --objective fit may use", "the least d found"
    )
    memory: int = setting(int, DEFAULT_MEMORY_MB, "MB", "the memory cap of the exact search")
    storage: str | None = setting(str, None, "FILE|URL", "a journal file or database for --method optuna", "in memory")
    study: str | None = setting(str, None, "NAME", "the study's name in --storage", "derived from the graph")
    evaluate: bool = setting(bool, False, "", "fit and sample each order, and report its error")
    l1: float | None = setting(float, None, "X", "the L1 weight of the conditionals' fit", "from the number of reads")
    holdout: float | None = setting(
        float, None, "F", "the share of reads held out", f"{DEFAULT_HOLDOUT} with --evaluate, else 0"
    )
    count: int = setting(int, DEFAULT_COUNT, "N", "samples to generate for the error ε")
    train_count: int = setting(
        int, DEFAULT_TRAIN_COUNT, "N", "samples to draw from the graph's model when there is no --samples"
    )

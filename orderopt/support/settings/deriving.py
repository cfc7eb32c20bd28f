"""The options of a derivation, and the settings of a job that runs one."""

from dataclasses import dataclass

from orderopt.support.settings import Options, setting
from orderopt.support.settings.inputs import InputSettings

DEFAULT_TABLE_MB = 3500
"""A stated limit, which keeps the whole process within 4 GB."""


@dataclass(frozen=True)
class DeriveOptions(Options):
    max_terms: int | None = setting(
        int, None, "T", "approximate where summing out a variable leaves more terms", "chosen to suit the time"
    )
    time_limit: float | None = setting(float, None, "S", "seconds for the work of one β", "until it stops improving")
    table_memory: int = setting(int, DEFAULT_TABLE_MB, "MB", "the most memory for exact tables")
    seed: int = setting(int, 0, "N", "the random seed")
    jobs: int = setting(int, 1, "N", "cores to use, or -1 for all")


@dataclass(frozen=True)
class DeriveSettings(DeriveOptions, InputSettings):
    """The flags of `derive`, and the keys of its jobs in a batch file."""

    beta: str = setting(
        str, "1", "B[,B…]", "inverse temperatures β, which multiply the whole energy; inf seeks only the minimum"
    )
    couplings: str | None = setting(
        str, None, "NAME", "give the graph a model: ferromagnet, glass or uniform-glass", "the graph's own"
    )
    among: str | None = setting(str, None, "A=x,A=y", "observe that a variable has one of these values")
    likelihood: str | None = setting(str, None, "A=x:0.2,A=y:0.5", "soft evidence: a likelihood for each value")
    do: str | None = setting(str, None, "A=x", "intervene in a Bayesian network: set variables, whatever their causes")
    order: str | None = setting(
        str, None, "NAME|FILE", "the sampling order: a file from `search --out`, or a baseline's name", "search for one"
    )

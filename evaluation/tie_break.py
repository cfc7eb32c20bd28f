"""What the tie-break gains on the main job: `orderopt search --graph dwave --evaluate`, over seeds and budgets."""

from collections.abc import Sequence
from typing import Any

import orderopt
from evaluation.harness import Experiment, Row, without

_BUDGETS: dict[str, dict[str, Any]] = {"off": {"tie_break": False}, "default": {}, "20 s": {"time_limit": 20}}
_QUICK: dict[str, Any] = {"graph": "grid:4", "steps": 200_000, "train_count": 1000}


def main_job(budget: str, seed: int, quick: bool) -> Row:
    settings = {"graph": "dwave", **_BUDGETS[budget]} | (_QUICK if quick else {})
    result = orderopt.find_order(evaluate=True, count=1000, seed=seed, **settings)
    assert result.comparison
    orders = result.comparison.orders
    found, sequential = orders["found"], orders["sequential"]
    assert found.kl and sequential.kl
    about = {"d": result.d, "K": result.K, "proved": result.optimal.K, "seconds": result.seconds, "kl": found.kl}
    return {"rows": [about | {"kl_over_sequential": found.kl / sequential.kl, "nll_lead": sequential.nll_test_gap}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    quick = experiment.quick
    cases = [
        {"budget": budget, "seed": seed, "quick": quick} for budget in _BUDGETS for seed in range(1 if quick else 10)
    ]
    rows = experiment.run(main_job, cases)
    experiment.write("tie_break", without(rows, "quick"))


if __name__ == "__main__":
    main()

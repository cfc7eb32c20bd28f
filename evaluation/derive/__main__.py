"""Measures `derive` on one core: its KL divergence, its error bars, hard models, its scale, and what the order adds."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from evaluation.derive import tasks
from evaluation.derive.first_order import KINDS
from evaluation.derive.hard_families import FAMILIES
from evaluation.derive.tasks import CRITICAL, FIGURES
from evaluation.harness import Experiment, Row, grouped

_FORCING_TERMS = 2048
"""A cap that turns down exact tables, and is too high to bind a message."""
_TWOBO = [
    ("2D_EA_PM_L16", 1.0, 10),
    ("2D_EA_PM_L16", 3.0, 10),
    ("2D_EA_PM_L32", 1.0, 30),
    ("3D_EA_PM_L4", 1.0, 10),
    ("3D_EA_PM_L8", 1.0, 40),
    ("3D_EA_PM_L8", 2.0, 40),
    ("RRG_PM_d3_N256", 1.0, 10),
    ("RRG_PM_d3_N1024", 1.0, 40),
]
_WITH_EXACT_ANSWER = [
    ("torus:7 glass", 1.0),
    ("torus:7 glass", 3.0),
    ("grid:13 glass", 5.0),
    ("grid:12 uniform-glass 0.3", 4.0),
    ("torus:7 ferromagnet", CRITICAL),
    ("grid:14 ferromagnet", CRITICAL),
    ("grid:12 ferromagnet 0.01", 0.7),
    ("regular:80 glass 0.1", 2.0),
    ("cubic:3 uniform-glass 1", 2.0),
    ("chimera:3 glass", 1.5),
]
_UNTUNED_INSTANCES = range(10, 20)
_FIRST_ORDER_SECONDS = [2] * 7 + [3] * 4 + [5] * 3 + [10] * 5 + [15]
"""For each kind of model."""
_FAMILY_SECONDS = [1] * 30 + [2] * 7 + [4] * 2 + [10]
_CHAIN_SECONDS = [1] * 22 + [2] * 6 + [4] * 2 + [10] * 10
_FIRST_SEED = 1000
"""Nothing was tuned on these seeds."""
_COLD = [("droplet_2048_1", 20, 28), ("droplet_2048_2", 20, 28), ("j124_1152_1", 3, 10), ("j124_2048_1", 1, 15)]
_ORDERED = [
    ("2D_EA_PM_L16_0", 1.0),
    ("torus:16 ferromagnet", CRITICAL),
    ("RRG_PM_d3_N256_0", 1.0),
    ("chimera:6 glass", 1.0),
]
_COLOURS = {"found": "C0", "sequential": "C1", "diagonal": "C2", "random": "C7", "default": "k"}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    path = experiment.data / "twobo"
    on_files = {"path": str(path)} if path.is_dir() and not experiment.quick else None
    _coverage(experiment)
    _first_order(experiment)
    _hard_families(experiment)
    if experiment.quick:
        cases = [{"name": "grid:6 glass", "beta": 1.0, "seconds": 0.2, "max_terms": 8}]
        experiment.write("derive", experiment.run(tasks.accuracy, cases, workers=1))
    elif on_files is None:
        print(f"Skipping the rest. Put the couplings of github.com/cqsl/sparse-twobody-arnn in {path}.")
    else:
        for part in _accuracy, _scale, _orders:
            part(experiment, on_files)
        _hard_models(experiment)


def _accuracy(experiment: Experiment, on_files: Row) -> None:
    cases: list[Row] = [{"name": "torus:16 ferromagnet", "beta": CRITICAL, "seconds": 10}]
    for instance in range(3):
        cases.append({"name": "grid:32 glass", "beta": 1.0, "seconds": 30, "instance": instance})
        for family, beta, seconds in _TWOBO:
            forced = {"max_terms": _FORCING_TERMS} if family == "3D_EA_PM_L4" else {}
            cases.append({"name": f"{family}_{instance}", "beta": beta, "seconds": seconds, **forced, **on_files})
    rows = experiment.run(tasks.accuracy, cases, workers=1)
    experiment.write(
        "derive", sorted(rows, key=lambda row: (row["name"].rpartition("_")[0] or row["name"], row["beta"]))
    )


def _scale(experiment: Experiment, on_files: Row) -> None:
    cases = [{"name": f"2D_EA_PM_L{side}_0", "seconds": None, "max_terms": 32} for side in (32, 64)]
    cases += [{"name": name, "seconds": 280} for name in ("2D_EA_PM_L64_0", "3D_EA_PM_L12_0")]
    experiment.write(
        "derive_scale", experiment.run(tasks.accuracy, [case | {"beta": 1.0} | on_files for case in cases], 1)
    )


def _coverage(experiment: Experiment) -> None:
    cases = [
        {"name": name, "beta": beta, "instance": instance, "max_terms": 8 << instance % 4, "seconds": 0.8}
        for name, beta in _WITH_EXACT_ANSWER
        for instance in _UNTUNED_INSTANCES
    ]
    rows = experiment.run(tasks.coverage, cases[:1] if experiment.quick else cases, workers=1)
    converged = [row for row in rows if row["converged"]]
    summary = []
    for key in (f"{figure}_miss" for figure in (*FIGURES, "marginal")):
        misses = np.abs([row[key] for row in rows])
        summary.append(
            {
                "quantity": key.removesuffix("_miss"),
                "runs": len(rows),
                "not_converged": len(rows) - len(converged),
                "within_two_errors": int((misses <= 2).sum()),
                "root_mean_square": float(np.sqrt((misses**2).mean())),
                "largest_if_converged": max((abs(row[key]) for row in converged), default=0.0),
            }
        )
    experiment.write("derive_coverage", summary)


def _first_order(experiment: Experiment) -> None:
    runs = [(kind, seconds) for kind in KINDS for seconds in _FIRST_ORDER_SECONDS]
    cases = [{"name": kind, "seconds": seconds, "seed": seed} for seed, (kind, seconds) in enumerate(runs, _FIRST_SEED)]
    if experiment.quick:
        cases = [cases[0] | {"seconds": 0.3}]
    experiment.write("derive_first_order", experiment.run(tasks.first_order, cases, workers=1))


def _hard_families(experiment: Experiment) -> None:
    runs = [
        (name, each) for name in FAMILIES for each in (_CHAIN_SECONDS if name == "stiff chain" else _FAMILY_SECONDS)
    ]
    cases = [{"name": name, "seconds": seconds, "seed": seed} for seed, (name, seconds) in enumerate(runs, _FIRST_SEED)]
    if experiment.quick:
        cases = [cases[-1] | {"name": "penalty", "seconds": 0.3}]
    experiment.write("derive_families", experiment.run(tasks.hard_family, cases, workers=1))


def _hard_models(experiment: Experiment) -> None:
    cases = [{"name": "fixed patterns", "seconds": 15, "seed": seed} for seed in (0, 2)]
    rows = experiment.run(tasks.first_order, cases, workers=1)
    if (path := experiment.data / "chimera").is_dir():
        cases = [
            {"name": name, "beta": beta, "seconds": seconds, "seed": seed, "path": str(path)}
            for name, beta, seconds in _COLD
            for seed in range(4)
        ]
        rows += experiment.run(tasks.cold, cases, workers=1)
    experiment.write("derive_hard", rows)


def _orders(experiment: Experiment, on_files: Row) -> None:
    cases = [
        {"name": name, "beta": beta, "order": order, "max_terms": terms, "seconds": 3 + (order == "default") * 2}
        | on_files
        for name, beta in _ORDERED
        for order in _COLOURS
        for terms in (16, 48, 144)
        if order != "diagonal" or name.startswith(("2D", "torus"))
    ]
    rows = experiment.run(tasks.by_order, cases, workers=1)
    experiment.write("derive_orders", rows)
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    for axes, ((name, beta), panel) in zip(
        figure.subplots(1, len(_ORDERED)), grouped(rows, "name", "beta").items(), strict=True
    ):
        for (order,), curve in grouped(panel, "order").items():
            style = "x:" if order == "default" else "o-"
            axes.loglog(
                *([row[key] for row in curve] for key in ("terms", "kl")), style, color=_COLOURS[order], label=order
            )
        axes.set(title=f"{name}, β = {beta:.3g}", xlabel="terms in the model")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    figure.axes[0].set_ylabel("KL(model ‖ Boltzmann), nats")
    figure.axes[0].legend()
    experiment.draw("derive_orders", figure)


if __name__ == "__main__":
    main()

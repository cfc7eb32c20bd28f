"""Runs every experiment of the paper, and two that it lacks, and writes their tables and figures."""

from collections.abc import Sequence

from evaluation.fitted import AUTHORS_L1
from evaluation.harness import Experiment, Row
from evaluation.paper import figures, tables, tasks
from evaluation.paper.tasks import FitSetting

_FAMILIES = ("ferromagnet", "glass")


def _run_all(experiment: Experiment) -> dict[str, list[Row]]:
    quick = experiment.quick
    counts = [1000, 2000] if quick else [100_000, 250_000, 500_000, 1_000_000]
    effort = 10_000 if quick else tasks.FIT_STEPS

    def training_sets(
        side: int, families: Sequence[str], sizes: list[int], repeats: int, **shared: object
    ) -> list[Row]:
        cases = [
            {"side": 4 if quick else side, "family": family, "reads": reads, "repeat": repeat, **shared}
            for family in families
            for reads in (sizes[:2] if quick else sizes)
            for repeat in range(2 if quick else repeats)
        ]
        return experiment.run(tasks.training_set, cases)

    truncated = [FitSetting("learned", model_order, l1=AUTHORS_L1) for model_order in (2, 4)]
    on_both_graphs = truncated + [setting._replace(graph="true") for setting in truncated]
    small_settings = [FitSetting("learned", model_order=6, l1=l1) for l1 in (AUTHORS_L1, 0)]
    sizes = list(tasks.TRAINING_SIZES)
    true_cases = [
        {"model_order": order, "counts": counts, "repeats": 2 if quick else 50, "fit_steps": 3 * effort}
        for order in (2, 4, 6)
    ]
    experiments = {
        "figure3": training_sets(
            5, _FAMILIES, sizes, 20, sampler="exact", settings=small_settings, sets=1, fit_steps=0
        ),
        "figure4": experiment.run(tasks.true_distribution, true_cases),
        # The paper's text asks for 50 generated sets and its caption for 20 training sets: 20 × 3 covers both.
        "figure5": training_sets(
            10, _FAMILIES[:1], sizes[:3], 20, sampler="gibbs", settings=on_both_graphs, sets=3, fit_steps=effort
        ),
        "glass10": training_sets(
            10, _FAMILIES[1:], sizes[:2], 5, sampler="exact", settings=truncated, sets=3, fit_steps=5 * effort
        ),
    }
    if not quick and (path := experiment.dwave_samples()):
        case = {"path": path, "counts": counts, "repeats": 20, "fit_steps": 30 * effort}
        experiments["figure7"] = [row | {"model_order": 3} for row in experiment.run(tasks.dwave_data, [case])]
    return experiments


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    experiments = _run_all(experiment)
    for name, rows in experiments.items():
        experiment.write(name, means := tables.means(rows))
        panels = "family" if name == "figure3" else "model_order"
        x = "reads" if "reads" in rows[0] else "generated"
        metrics = [key for key in tables.METRICS if any(key in row for row in means)]
        suffixes = {"learned": "", "true": "_true_graph"} if name == "figure5" else {"learned": ""}
        for graph, suffix in suffixes.items():
            shown = tables.select(means, graph=graph, l1=AUTHORS_L1)
            experiment.draw(name + suffix, figures.curves_figure(shown, panels, x, metrics))
    experiment.write("paired", list(tables.paired_table(experiments)))
    experiment.write("claims", list(tables.claims_table(experiments)))
    experiment.draw("figure2", figures.orders_figure("grid:5"))
    experiment.draw("figure6", figures.orders_figure("dwave"))

    repeats, count = (2, 8) if experiment.quick else (10, 60)
    cases = [{"family": family, "repeat": repeat, "count": count} for family in _FAMILIES for repeat in range(repeats)]
    rows = experiment.run(tasks.many_orders, cases)
    experiment.write("hypothesis", tables.rank_correlations(rows))
    experiment.draw("hypothesis", figures.hypothesis_figure(rows))


if __name__ == "__main__":
    main()

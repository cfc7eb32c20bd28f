"""The part of `find_order` that looks at samples or couplings. It brings in all of fitting."""

from orderopt.api.labelled import check_spins
from orderopt.api.search_inputs import SearchInputs
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.fitting.choice import Choice, best_fit, break_ties, choose_order
from orderopt.fitting.orders import MAX_SCORED_NODES, TIES_UNBROKEN, DataSearch
from orderopt.fitting.scored.sources import ModelSource, SampleSource, TableSource
from orderopt.solvers.phases import GraphSearch
from orderopt.support.budget import Budget
from orderopt.support.errors import require
from orderopt.support.settings.search import Settings


def source_of(inputs: SearchInputs, objective: Objective, settings: Settings, notes: list[str]) -> TableSource | None:
    """What the search may look at besides the graph. It adds to `notes` if there is data that it cannot use."""
    graph, name = inputs.graph, f"the {settings.objective} objective"
    if objective.needs_loss:
        check_spins(graph, name, has_samples=inputs.train is not None)
    matched = None if inputs.train is None else graph.matched(inputs.train)
    is_wanted = objective.needs_loss or (objective.width_first and not settings.no_tie_break)
    if not (is_wanted and (matched or (graph.has_couplings and not graph.has_tables))):
        require(not objective.needs_loss, f"{name} needs samples, or a graph with couplings")
    elif graph.graph.n > MAX_SCORED_NODES:
        limit = f"the search on data takes at most {MAX_SCORED_NODES:,} variables"
        require(not objective.needs_loss, limit)
        notes.append(f"{TIES_UNBROKEN}: {limit}")
    elif matched:
        return SampleSource(matched)
    elif not objective.needs_loss and graph.fault:
        notes.append(f"{TIES_UNBROKEN}: {graph.fault}")
    else:
        # The order should suit the reads that are left to fit it to.
        return ModelSource(graph.ising, max(1, round(settings.train_count * (1 - (settings.holdout or 0)))))
    return None


def search_on(
    source: TableSource,
    search: GraphSearch,
    objective: Objective,
    starts: list[EliminationTree],
    budget: Budget,
    *,
    may_choose: bool,
) -> Choice:
    """`may_choose` says whether a clearly better fit may be preferred to the least (d, K)."""
    choose = choose_order if may_choose else break_ties if objective.width_first else best_fit
    return choose(DataSearch(search, source, budget), starts)

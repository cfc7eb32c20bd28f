import _thread
import copy
from math import comb

import networkx as nx
import pytest
from hypothesis import given, settings

import orderopt
from evaluation.fitted import Lattice
from orderopt.files.objects.models import graph_of_ising
from orderopt.solvers.methods import METHODS
from orderopt.support import compiling
from orderopt.support.budget import Budget
from orderopt.support.progress import Display
from tests.oracles import best_histogram, best_width, graphs, literal_parents, ordered_graphs


def width(result):
    return result.d, result.K


def test_the_main_job():
    result = orderopt.find_order("dwave", tie_break=False)
    assert (width(result), result.optimal[:2]) == ((10, 2), (True, True))
    assert {name: width(score) for name, score in result.baselines.items()} == {"sequential": (11, 8), "cross": (13, 1)}


@pytest.mark.parametrize(("side", "expected"), [(5, (5, 3)), (8, (8, 6)), (10, (10, 8))])
def test_grids_reach_the_best_known(side, expected):
    assert width(orderopt.find_order(f"grid:{side}", method="local", steps=10_000_000)) == expected


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (nx.empty_graph(1), (0, 1)),
        (nx.empty_graph(3), (0, 3)),
        (nx.Graph([(0, 1), (1, 2), (0, 0), (1, 1), (2, 2)]), (1, 2)),
        (nx.Graph([(0, "a")]), (1, 1)),
        (nx.Graph([(0, 1), (2, 3)]), (1, 2)),
        (nx.complete_graph(7), (6, 1)),
        (nx.star_graph(3), (1, 3)),
        (nx.MultiDiGraph([(0, 1), (1, 0), (1, 2)]), (1, 2)),
        (nx.path_graph(70_000), (1, 69_999)),
    ],
)
def test_corner_cases_are_proved_and_keep_their_labels(graph, expected):
    result = orderopt.find_order(graph)
    assert (width(result), result.optimal[:2], set(result.order)) == (expected, (True, True), set(graph))


def test_leaves_forced_first():
    result = orderopt.find_order(nx.star_graph(3), first=[3, 1, 2])
    assert (width(result), result.order, result.optimal[:2]) == ((3, 1), [3, 1, 2, 0], (True, True))


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=15)
@given(case=ordered_graphs(10))
def test_every_method_keeps_the_prefix_and_gives_true_bounds(method, case):
    graph, start = case
    first = start[: len(start) // 3]
    result = orderopt.find_order(graph, method=method, steps=100_000, first=first, start=start)
    assert result.order[: len(first)] == first
    assert all(
        width(result) <= width(score) and score.order[: len(first)] == first for score in result.baselines.values()
    )
    assert result.lower_bound <= best_width(graph, first) <= width(result)


@given(graphs(9))
def test_the_smaller_sizes_break_ties(graph):
    assert list(orderopt.find_order(graph).histogram[::-1]) == best_histogram(graph)


@settings(max_examples=25)
@given(graphs(9))
def test_the_terms_objective_matches_brute_force(graph):
    least = best_histogram(graph, cost=lambda size: sum(comb(size, degree) for degree in range(3)))
    assert orderopt.find_order(graph, objective="terms", steps=1_000_000).terms == least


@pytest.mark.parametrize(
    ("method", "objective", "graph"),
    [
        *((method, "dk", None) for method in METHODS),
        ("auto", "terms", None),
        ("auto", "fit", "dwave"),
        ("local", "dk", "dwave"),
    ],
)
def test_steps_and_a_seed_fix_the_result_whatever_the_jobs(method, objective, graph):
    graph = graph or nx.gnm_random_graph(30, 90, seed=1)
    options = {"method": method, "objective": objective, "steps": 3_000_000, "seed": 5}
    assert orderopt.find_order(graph, jobs=1, **options).order == orderopt.find_order(graph, jobs=2, **options).order


@pytest.mark.parametrize("method", METHODS)
def test_ctrl_c_gives_the_best_order_so_far(method):
    graph, reports = nx.gnm_random_graph(45, 250, seed=1), []

    class InterruptOnce(Display):
        def __call__(self, text):
            # CP-SAT sends a display empty text while it solves.
            if not reports and (method != "cpsat" or not text):
                reports.append(text)
                _thread.interrupt_main()

    with pytest.raises(orderopt.SearchInterrupted) as caught:
        orderopt.find_order(graph, method=method, steps=10**11, progress=InterruptOnce(print))
    result = caught.value.result
    sizes = [len(parents) for parents in literal_parents(graph, result.order).values()]
    assert (sorted(result.order), width(result)) == (sorted(graph), (max(sizes), sizes.count(max(sizes))))
    assert result.d < result.baselines["sequential"].d - 3
    assert result.optimal[:2] == (False, False)


def test_ctrl_c_in_the_tie_break_keeps_the_proof():
    def interrupt(text):
        if "on the fit" in text and not sent:
            sent.append(_thread.interrupt_main())

    sent, graph = [], graph_of_ising(Lattice(5, "glass").model, tuple(range(25)))
    with pytest.raises(orderopt.SearchInterrupted) as caught:
        orderopt.find_order(graph, steps=10**11, progress=interrupt)
    assert (width(caught.value.result), caught.value.result.optimal[:2]) == ((5, 3), (True, True))


@pytest.mark.parametrize(("steps", "proved"), [(30_000, (False, False)), (10**9, (True, True))])
def test_an_exact_search_claims_only_what_it_proved(steps, proved):
    result = orderopt.find_order("grid:7", method="exact", steps=steps)
    assert result.optimal[:2] == proved
    assert (4, 1) <= result.lower_bound <= (7, 5) <= width(result) <= width(result.baselines["diagonal"])


@pytest.mark.parametrize(
    ("method", "objective", "graph"),
    [
        *((method, "dk", "torus:12") for method in ("auto", "greedy", "local", "exact")),
        *(("auto", objective, "dwave") for objective in ("dk", "terms", "fit")),
    ],
)
def test_the_time_limit_is_used_and_kept(method, objective, graph, monkeypatch):
    """The fake clock moves a little whenever it is read, and by the work that is charged."""
    now, charge = [0.0], Budget.charge

    def tick():
        now[0] += 1e-4
        return now[0]

    def charge_time(budget, steps):
        now[0] += 0 if budget.parent else steps / 500_000
        charge(budget, steps)

    monkeypatch.setattr(compiling._start_up, "clock", tick)
    monkeypatch.setattr(Budget, "charge", charge_time)
    assert 10 <= orderopt.find_order(graph, method=method, objective=objective, time_limit=10).seconds <= 11


def test_changing_what_a_result_returned_leaves_it_alone():
    result = orderopt.find_order("grid:3")
    before = copy.deepcopy((result.order, result.parents, result.ranks.tolist()))
    result.order.reverse()
    result.elimination_order.clear()
    result.parents.clear()
    result.ranks.fill(0)
    assert (result.order, result.parents, result.ranks.tolist()) == before


def test_notes_say_what_changed_the_meaning_of_the_graph():
    graph = nx.DiGraph([("a", "c"), ("c", "b")], notes=["repeated edges were merged"])
    merged, direction = orderopt.find_order(graph).notes
    assert (merged, "direction" in direction) == ("repeated edges were merged", True)


@pytest.mark.parametrize(
    "bad",
    [
        {"method": "x"},
        {"objective": "x"},
        {"time_limit": float("nan")},
        {"steps": 0},
        {"seed": -1},
        {"jobs": 0},
        {"first": [99]},
        {"objective": "fit"},
    ],
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(orderopt.InputError):
        orderopt.find_order("grid:3", **bad)


def test_every_public_name_loads():
    aliases = {"Samples": "Data", "Records": "Data"}
    assert all(getattr(orderopt, name).__name__ == aliases.get(name, name) for name in orderopt.__all__)


def test_the_tie_break_of_a_tiny_graph_does_not_use_up_a_huge_budget():
    reports, graph = [], graph_of_ising(Lattice(2, "glass").model, tuple("abcd"))
    assert orderopt.find_order(graph, steps=10**12, progress=Display(reports.append)).optimal.K
    assert 0 < sum("on the fit" in line for line in reports) < 5000

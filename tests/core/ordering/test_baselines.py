import networkx as nx
import pytest

import orderopt


def width(graph, order):
    score = orderopt.score_order(graph, order)
    return score.d, score.K


@pytest.mark.parametrize(
    ("side", "counts"), [(3, (5, 6, 6)), (4, (10, 5, 6)), (5, (17, 7, 6)), (8, (50, 21, 12)), (16, (226, 105, 28))]
)
def test_the_papers_lattice_orders(side, counts):
    widths = [width(f"grid:{side}", name) for name in ("sequential", "checkerboard", "diagonal")]
    assert widths == [(side, count) for count in counts]


def test_the_diagonal_order_is_the_authors():
    assert orderopt.score_order("grid:4", "diagonal").order == [6, 16, 1, 11, 3, 8, 2, 7, 12, 4, 9, 14, 5, 10, 15, 13]
    assert orderopt.score_order("grid:5", "diagonal").order[:12] == [13, 1, 25, 7, 19, 3, 9, 15, 5, 2, 8, 14]


def test_the_papers_dwave_orders():
    assert (width("dwave", "sequential"), width("dwave", "cross")) == ((11, 8), (13, 1))


@pytest.mark.parametrize(("name", "expected"), [("chimera:4", (16, 64)), ("pegasus:6", (68, 246))])
def test_closed_forms_survive_broken_qubits(name, expected):
    assert width(name, "closed-form") == expected
    assert width(orderopt.read_graph(name, broken=0.05), "closed-form") <= expected


def test_an_order_applies_by_structure_and_not_by_name():
    assert width(nx.grid_2d_graph(5, 5), "diagonal") == (5, 6)
    with pytest.raises(orderopt.InputError, match="these do: sequential, checkerboard"):
        width("grid:3x5", "diagonal")

"""Pictures of orders."""

from collections.abc import Hashable, Mapping, Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from orderopt.core.graph import Graph
from orderopt.core.ordering.baselines import dwave_cells, is_dwave_patch, lattice_shape
from orderopt.core.ordering.criterion import histogram_of, width_of
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.files.plots.costs import Panel, draw_panel
from orderopt.files.plots.figure import NotebookFigure
from orderopt.files.plots.style import BLUE, RED, TWO_PANELS
from orderopt.solvers.seeds.sweeps import slow_modes

_MAX_LABELLED_NODES = 130
"""Chosen by eye: with more, the labels are too small to read."""
_MAX_SPRING_NODES = 400
"""Not tuned: Kamada and Kawai's layout works on all pairs of nodes, so larger graphs get a spectral one."""
_MAX_DRAWN_EDGES = 200_000
"""Not tuned: it bounds the time to draw, and so many edges are a grey area anyway."""


def positions_of(graph: Graph) -> np.ndarray:
    """(nodes, 2) places: the lattice or the Chimera patch where the graph is one, and otherwise a layout."""
    if shape := lattice_shape(graph):
        rows, columns = np.divmod(np.arange(graph.n), shape[1])
        return np.column_stack([columns, -rows]).astype(float)
    if is_dwave_patch(graph):
        return _patch_positions(graph)
    if graph.n <= _MAX_SPRING_NODES:
        drawn = nx.from_scipy_sparse_array(graph.matrix.astype(float))
        layout = nx.kamada_kawai_layout(drawn) if nx.is_connected(drawn) else nx.spring_layout(drawn, seed=0)
        return np.array([layout[node] for node in range(graph.n)])
    return slow_modes(graph, np.random.default_rng(0))[:, :2]


def _patch_positions(graph: Graph) -> np.ndarray:
    """Each unit cell as a cross: qubits that couple sideways stand in a column, and the others lie in a row."""
    cells, drawn = dwave_cells(), nx.from_scipy_sparse_array(graph.matrix)
    rows, columns = np.divmod(cells, 3)
    depth = nx.single_source_shortest_path_length(drawn, 0)
    # The patch is bipartite, and a qubit's direction alternates with its colour and its cell.
    upright = (np.array([depth.get(node, 0) for node in drawn]) + rows + columns) % 2 == 0
    edges = graph.edges()
    if upright[edges[columns[edges[:, 0]] != columns[edges[:, 1]]]].mean() < 0.5:
        upright = ~upright
    places = np.column_stack([columns, -rows]) * 5.4
    for cell in range(9):
        for direction in False, True:
            members = np.flatnonzero((cells == cell) & (upright == direction))
            offsets = np.array([-2.0, -1.0, 1.0, 2.0]) if len(members) <= 4 else np.linspace(-2, 2, len(members))
            places[members, int(direction)] += offsets[: len(members)] * (-1 if direction else 1)
    return places


def draw_order(
    axes: Axes, tree: EliminationTree, labels: Sequence[Hashable], title: str, positions: np.ndarray
) -> None:
    """Nodes shaded from dark (first) to light (last), with the K hardest ringed."""
    n, width = len(labels), width_of(tree.sizes)
    edges = tree.graph.edges()[:_MAX_DRAWN_EDGES]
    axes.add_collection(
        LineCollection(list(positions[edges]), colors="0.75", linewidths=min(0.8, 30 / n**0.5), zorder=1)
    )
    xs, ys = positions.T
    area, hardest = float(np.clip(11_000 / n, 0.5, 420)), tree.sizes == width.d
    axes.scatter(xs, ys, s=area, c=tree.ranks, cmap="viridis", linewidths=0, zorder=2)
    axes.scatter(
        xs[hardest],
        ys[hardest],
        s=max(1.35 * area, 45),
        facecolors="none",
        edgecolors=RED,
        linewidths=float(np.clip(area**0.5 / 7, 1.3, 2.4)),
        zorder=3,
    )
    for node, label in enumerate(labels if n <= _MAX_LABELLED_NODES else ()):
        x, y = positions[node]
        is_short = len(str(label)) <= 3
        axes.annotate(
            str(label)[:20],
            (x, y),
            xytext=(0, 0 if is_short else -0.9 * area**0.5),
            textcoords="offset points",
            color="white" if is_short and tree.ranks[node] < 0.6 * n else "black",
            fontsize=0.48 * area**0.5,
            ha="center",
            va="center_baseline",
            parse_math=False,
        )
    axes.set_title(f"{title}: (d, K) = ({width.d}, {width.K})", parse_math=False, fontsize=11)
    axes.margins(0.08)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def _draw_histograms(axes: Axes, trees: Mapping[str, EliminationTree]) -> None:
    (name, first), *others = ((name, np.array(histogram_of(tree.sizes))) for name, tree in trees.items())
    axes.bar(range(len(first)), first, color=BLUE, alpha=0.7, label=name)
    for place, (name, counts) in enumerate(others):
        style = f"{'os^vD'[place % 5]}-C{place + 1}"
        axes.plot(np.where(counts, counts, np.nan), style, ms=4 if len(counts) <= 40 else 1.5, lw=0.8, label=name)
    widest = max(int(tree.sizes.max()) for tree in trees.values())
    axes.set(xlabel="size of the parent set", ylabel="variables", yscale="log", ylim=(0.7, None))
    axes.set_xlim(-0.7, min(widest, 2 * len(first) + 2) + 0.7)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    for text in axes.legend(frameon=False).get_texts():
        text.set_parse_math(False)


def order_figure(
    trees: Mapping[str, EliminationTree], labels: Sequence[Hashable], title: str, loss: Panel | None = None
) -> Figure:
    """The first order on its graph, beside the parent-set sizes of all, and their `loss`."""
    figure = NotebookFigure(TWO_PANELS)
    axes = figure.subplot_mosaic("LR" if loss is None else "LR;LR;LB")
    left, right = axes["L"], axes["R"]
    if loss is not None:
        draw_panel(axes["B"], list(trees), loss)
    tree = next(iter(trees.values()))
    draw_order(left, tree, labels, title, positions_of(tree.graph))
    figure.colorbar(left.collections[1], ax=left, shrink=0.7, label="place in the order (red rings: the K hardest)")
    _draw_histograms(right, trees)
    return figure

"""Two standard models of a table. Each is tuned on the validation rows, and then fitted to those too.

Rows are (rows, variables) codes, and a model gives the log-probability of each test row.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import networkx as nx
import numpy as np
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score

Peer = Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]


def tuned(peer: Peer, ladder: Sequence[float], parts: Sequence[np.ndarray], cardinalities: np.ndarray) -> np.ndarray:
    """It climbs the ladder for as long as that gains."""
    train, valid, test = parts
    best, most = ladder[0], -np.inf
    for setting in ladder:
        score = peer(train, valid, cardinalities, setting).mean()
        if score < most:
            break
        best, most = setting, score
    return peer(np.vstack([train, valid]), test, cardinalities, best)


def chow_liu(train: np.ndarray, test: np.ndarray, cardinalities: np.ndarray, pseudocount: float) -> np.ndarray:
    """The tree with the most mutual information."""

    def counts(parent: int, child: int) -> np.ndarray:
        shape = cardinalities[[parent, child]]
        return np.bincount(train[:, parent] * shape[1] + train[:, child], minlength=shape.prod()).reshape(shape)

    graph = nx.Graph()
    for pair in combinations(range(train.shape[1]), 2):
        graph.add_edge(*pair, weight=mutual_info_score(None, None, contingency=counts(*pair)))
    root = counts(0, 0).diagonal() + pseudocount
    total = np.log(root / root.sum())[test[:, 0]]
    for parent, child in nx.bfs_edges(nx.maximum_spanning_tree(graph), 0):
        table = counts(parent, child) + pseudocount
        total += np.log(table / table.sum(axis=1, keepdims=True))[test[:, parent], test[:, child]]
    return total


def softmax_regression(train: np.ndarray, test: np.ndarray, cardinalities: np.ndarray, variance: float) -> np.ndarray:
    """Of each variable on all those of less entropy, with one L2 weight. Each value gets half a row more."""
    order = np.argsort([stats.entropy(np.bincount(column)) for column in train.T], kind="stable")
    starts = 1 + np.cumsum(cardinalities[order]) - cardinalities[order]

    def indicators(rows: np.ndarray) -> sparse.csc_matrix:
        """Column 0 is empty, so that the first variable has a feature."""
        places = np.arange(len(rows)).repeat(len(order)), (rows[:, order] + starts).ravel()
        return sparse.csc_matrix((np.ones(rows.size), places), shape=(len(rows), 1 + cardinalities.sum()))

    known, asked, total = indicators(train), indicators(test), np.zeros(len(test))
    for node, start in zip(order, starts, strict=True):
        if (count := cardinalities[node]) > 1:
            features = sparse.vstack([known[:, :start], sparse.csc_matrix((count, start))], format="csr")
            weights = np.append(np.ones(len(train)), np.full(count, 0.5))
            model = LogisticRegression(C=variance, max_iter=300)
            model.fit(features, np.append(train[:, node], np.arange(count)), weights)
            total += model.predict_log_proba(asked[:, :start])[np.arange(len(test)), test[:, node]]
    return total

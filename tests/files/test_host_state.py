"""Reading, writing and drawing leave the host program's settings as they were."""

import csv
import os
import warnings
from collections import namedtuple

import matplotlib
import numpy as np

from orderopt import read_graph, read_order, read_samples, score_order, write_order
from orderopt.files.outputs import write_figure

State = namedtuple("State", "style field_size filters environment numpy_errors folder")


def host_state():
    # Asking `rcParams` itself for the backend would choose one.
    style = dict(dict.items(matplotlib.rcParams))
    return State(
        style,
        csv.field_size_limit(),
        list(warnings.filters),
        hash(frozenset(os.environ.items())),
        np.geterr(),
        os.getcwd(),
    )


def test_files_and_figures_change_no_setting(write, tmp_path):
    def use_files():
        graph = read_graph(write("edges.csv", '"source","target"\n"a","b"\n"b","c"\n'))
        read_samples(write("spins.csv", '"a","b","c"\n1,-1,1\n1,1,-1\n'))
        write_order(score := score_order(graph, ["a", "b", "c"]), tmp_path / "order.csv")
        read_order(tmp_path / "order.csv", graph)
        write_figure(score.plot(), tmp_path / "order.png")

    # Other libraries add warning filters when they are first imported, so only those of a second use count.
    before = host_state()._replace(filters=None)
    use_files()
    between = host_state()
    use_files()
    assert between._replace(filters=None) == before
    assert host_state() == between

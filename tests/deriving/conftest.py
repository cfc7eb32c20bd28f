import pytest

from orderopt.deriving.annealing import ANNEALING
from orderopt.deriving.measuring import MEASURING
from orderopt.deriving.projection.tuning import PROJECTION
from tests.tuning import tune


@pytest.fixture
def little_work(monkeypatch):
    """Small populations, and few sweeps, terms and draws."""
    tune(monkeypatch, ANNEALING, group_size=64, untimed_sweeps=40)
    tune(monkeypatch, MEASURING, most_draws=2**13)
    tune(monkeypatch, PROJECTION, first_terms=8, untimed_terms=8)

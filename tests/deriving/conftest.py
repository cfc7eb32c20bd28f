import pytest

from orderopt.deriving import derivation, measuring
from orderopt.deriving.annealing import Annealer
from orderopt.deriving.projection import passes


@pytest.fixture
def little_work(monkeypatch):
    """Small populations, and few sweeps, terms and draws."""
    monkeypatch.setattr(Annealer.anneal, "__kwdefaults__", {"size": 64})
    monkeypatch.setattr(derivation, "_UNTIMED_SWEEPS", 40)
    monkeypatch.setattr(measuring, "_MOST_DRAWS", 2**13)
    monkeypatch.setattr(passes, "_FIRST_TERMS", 8)
    monkeypatch.setattr(passes, "_UNTIMED_TERMS", 8)

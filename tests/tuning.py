"""Makes derivations quick, and cuts them short at a chosen stage."""

from orderopt.support.budget import Budget, OutOfTimeError


def tune(monkeypatch, tuning, **changes):
    """Change fields of a method's frozen constants, for one test."""
    assert changes.keys() <= vars(tuning).keys()
    for name, value in changes.items():
        monkeypatch.setitem(vars(tuning), name, value)


def cut_off_at(monkeypatch, words):
    """A `progress` that uses up all the time at the first line with those words."""
    reached = []

    def checkpoint(_):
        if reached:
            raise OutOfTimeError

    monkeypatch.setattr(Budget, "checkpoint", checkpoint)
    return lambda line: reached.append(line) if words in line else None

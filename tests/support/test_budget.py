import math

import pytest

from orderopt.support.budget import Budget, OutOfTimeError


def test_parts_charge_their_parents():
    whole = Budget(steps=1000)
    half = whole.part(0.5)
    quarter = half.part(0.5)
    quarter.charge(250)
    assert (quarter.exhausted(), half.exhausted(), whole.steps_left()) == (True, False, 750)
    assert whole.part(0.5).steps == 375


def test_a_worker_keeps_its_own_count_but_stops_with_the_rest():
    whole = Budget(steps=1000)
    worker = whole.for_worker()
    worker.charge(5000)
    assert (whole.spent, worker.expired()) == (0, False)
    whole.stop.set()
    assert worker.expired() and whole.part().exhausted()


def test_untimed_steps_bind_only_without_a_deadline():
    assert Budget().part(untimed_steps=7).steps == 7
    assert Budget.of(1000.0).part(untimed_steps=7).steps > 7


@pytest.fixture
def now(monkeypatch):
    """A clock that shows whatever is put in this list."""
    time = [0.0]
    monkeypatch.setattr("orderopt.support.budget.clock", lambda: time[0])
    return time


@pytest.mark.parametrize(("limit", "cutoff"), [(1.0, 1.4), (100.0, 108.0), (math.inf, math.inf)])
def test_a_stage_is_cut_off_by_the_whole_limit_and_not_by_its_share(now, limit, cutoff):
    whole = Budget(deadline=limit, started=0.0)
    assert whole.part(0.1).stage().part(0.1).seconds_to_cutoff() == pytest.approx(cutoff)
    assert whole.stage(closing=0.25).seconds_to_cutoff() == pytest.approx(cutoff - 0.25)


def test_a_stage_that_starts_late_still_has_a_moment(now):
    now[0] = 50.0
    stage = Budget(deadline=1.0, started=0.0).stage()
    stage.checkpoint()
    now[0] += 0.3
    with pytest.raises(OutOfTimeError):
        stage.checkpoint()


def test_dispensable_work_is_cut_off_near_its_own_deadline(now):
    assert Budget(deadline=10.0, started=0.0).stage().dispensable(0.5).seconds_to_cutoff() == pytest.approx(5.1)


def test_all_stages_together_end_within_a_second_of_an_interrupt(now):
    whole = Budget()
    whole.stop.set()
    whole.stage().part().checkpoint()
    now[0] = 1.0
    with pytest.raises(OutOfTimeError):
        whole.stage().checkpoint()

from orderopt.support.budget import Budget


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

import threading

import pytest

import orderopt
from orderopt.support.progress import reporting


def test_a_function_gets_each_line_once():
    lines = []
    with reporting(lines.append) as report:
        for text in "a", "a", "", "b", "a":
            report(text)
    assert lines == ["a", "b"]


def test_true_gives_one_bar_and_leaves_no_thread(capsys):
    threads = threading.active_count()
    with reporting(True) as outer, reporting(outer) as inner:
        inner("working")
    out, err = capsys.readouterr()
    assert not out and "\n" not in err and "00:00" in err
    assert threading.active_count() == threads


def test_anything_else_is_refused():
    with pytest.raises(orderopt.InputError, match="progress must be"), reporting("yes"):
        pass

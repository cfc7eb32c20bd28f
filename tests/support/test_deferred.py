import sys

from orderopt.support.deferred import Deferred

SLOW_MODULE = """
import time
from orderopt.support.compiling import clock
before = clock()
time.sleep(0.001)
seconds_counted = clock() - before
"""


def test_a_module_loads_on_first_use_while_the_clock_stands_still(tmp_path, monkeypatch):
    (tmp_path / "a_slow_module.py").write_text(SLOW_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    module = Deferred("a_slow_module")
    assert not hasattr(module, "__wrapped__") and "a_slow_module" not in sys.modules
    assert module.seconds_counted == 0
    del sys.modules["a_slow_module"]

import importlib
import os
import shutil
import subprocess
import sys

import pytest

from orderopt.support.kernel_cache import _warn_of_unwritable_cache, watching_misses

CALLEE = """
from orderopt.support.compiling import helper
STEP = {step}
@helper
def bump(x):
    return x {sign} STEP
"""
CALLER = """
from orderopt.support.compiling import kernel
from a_callee import bump
@kernel
def run(x):
    return bump(x)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports a kernel and its callee afresh, as a new process would. Gives its value, and whether it compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run_kernel(step=1, sign="+"):
        (tmp_path / "a_callee.py").write_text(CALLEE.format(step=step, sign=sign))
        (tmp_path / "a_caller.py").write_text(CALLER)
        importlib.invalidate_caches()
        misses = []
        with watching_misses(lambda: misses.append(True)):
            value = importlib.import_module("a_caller").run(10)
        del sys.modules["a_caller"], sys.modules["a_callee"]
        return value, bool(misses)

    return run_kernel


def test_an_edit_to_a_callee_or_its_constant_leaves_no_stale_kernel(run):
    assert [run(), run(), run(step=2), run(step=2, sign="-")] == [(11, True), (11, False), (12, True), (8, True)]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda code: code[:-50], lambda code: code[:99] + b"?" + code[100:]])
def test_a_damaged_file_is_compiled_again(run, tmp_path, damage):
    run()
    (file,) = (tmp_path / "cache").rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(11, True), (11, False)]


def test_numba_loads_its_compiler_only_for_cached_code_that_lacks_a_symbol(run, monkeypatch):
    run()
    refreshes = []
    monkeypatch.setattr("numba.core.cpu.CPUContext.refresh", lambda _: refreshes.append(True))
    assert (run(), refreshes) == ((11, False), [])
    monkeypatch.setattr("llvmlite.binding.address_of_symbol", lambda _: None)
    assert (run(), refreshes) == ((11, False), [True])


def test_an_unwritable_cache_gives_a_working_run_and_one_line(run, tmp_path, caplog, cli):
    (tmp_path / "cache").write_text("a file, so that not even root can make a folder here")
    _warn_of_unwritable_cache.cache_clear()
    assert [run(), run()] == [(11, True), (11, True)]
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1
    assert "NUMBA_CACHE_DIR" in cli("compile", status=2).err


@pytest.mark.parametrize("level", ["0", "1"])
def test_less_optimised_code_runs_from_a_cold_cache_and_serves_no_later_run(run, tmp_path, level):
    run()
    shutil.rmtree(tmp_path / "cache")
    environment = os.environ | {"NUMBA_OPT": level, "PYTHONPATH": os.pathsep.join(sys.path)}
    script = "import a_caller; print(a_caller.run(10))"
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "11\n"
    assert run() == (11, True)

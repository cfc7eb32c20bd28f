import subprocess
import sys

# In a process of its own, since other tests load kernels too.
UNUSED_KERNELS = """
import importlib, pkgutil, orderopt
from orderopt.commands.main import main
from orderopt.support.compiling import Compiled
from orderopt.support.kernel_cache import KernelCache

assert main(["compile", "--jobs", "1"]) == 0
names = [found.name for found in pkgutil.walk_packages(orderopt.__path__, "orderopt.") if "__main__" not in found.name]
compiled = {each for name in names for each in vars(importlib.import_module(name)).values() if type(each) is Compiled}
callees = {each.py_func.__globals__.get(name) for each in compiled for name in each.py_func.__code__.co_names
           if type(each.py_func.__globals__.get(name)) is Compiled}
for each in compiled - callees:
    if isinstance(each._cache, KernelCache) and not each.signatures:
        print(each.py_func.__module__, each.py_func.__name__)
"""


def test_compile_reaches_every_kernel_behind_one_plain_bar():
    run = subprocess.run([sys.executable, "-c", UNUSED_KERNELS], capture_output=True, text=True, check=True)
    done, *unused = run.stdout.splitlines()
    assert (done.startswith("Every command is compiled"), unused) == (True, [])
    assert "100%" in run.stderr and "orderopt" not in run.stderr

import subprocess
import sys

# In a process of its own, since other tests load kernels too.
UNUSED_KERNELS = """
import importlib, pkgutil, orderopt
from orderopt.commands.main import main
from orderopt.support.kernel_cache import KernelCache

assert main(["compile", "--jobs", "1"]) == 0
for found in pkgutil.walk_packages(orderopt.__path__, "orderopt."):
    if not found.name.endswith("__main__"):
        for name, value in vars(importlib.import_module(found.name)).items():
            if isinstance(getattr(value, "_cache", None), KernelCache) and not value.signatures:
                print(found.name, name)
"""


def test_compile_reaches_every_kernel_behind_one_plain_bar():
    run = subprocess.run([sys.executable, "-c", UNUSED_KERNELS], capture_output=True, text=True, check=True)
    done, *unused = run.stdout.splitlines()
    assert (done.startswith("Every command is compiled"), unused) == (True, [])
    assert "100%" in run.stderr and "orderopt" not in run.stderr

"""A command loads only what its job uses."""

import subprocess
import sys

import pytest

LOADED = """
import sys
import scipy.sparse  # which in older releases brings scipy.linalg with it
unavoidable = set(sys.modules)
from orderopt.commands.main import main
assert main(sys.argv[1:]) == 0
print(*set(sys.modules) - unavoidable)
"""
# The first is part of numba's compiler, which kernels from the cache do without.
HEAVY = {"numba.np.arraymath", "scipy.linalg", "scipy.special", "scipy.io", "joblib", "pandas", "matplotlib", "optuna"}
HEAVY |= {"dimod", "ortools", "orderopt.fitting"}


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("search --graph grid:6", {"orderopt.deriving", "orderopt.exact"}),
        ("score --graph grid:6", {"orderopt.deriving", "orderopt.exact", "orderopt.solvers.phases"}),
        ("derive --graph grid:4 --couplings glass", set()),
    ],
)
def test_a_small_job_imports_nothing_heavy(cli, command, unused):
    cli(*command.split())  # which leaves its kernels in the cache
    run = subprocess.run([sys.executable, "-c", LOADED, *command.split()], capture_output=True, text=True, check=True)
    assert not (HEAVY | unused) & set(run.stdout.splitlines()[-1].split())

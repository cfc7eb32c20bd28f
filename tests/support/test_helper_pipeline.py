"""A helper becomes machine code only inside its kernel."""

import numpy as np

from orderopt.support.compiling import helper, kernel


@helper
def _total(values):
    total = 0
    for index in range(len(values)):
        total += values[index]
    return total


@helper
def _twice(values):
    return 2 * _total(values)


def test_nested_helpers_are_compiled_only_inside_their_kernel(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    @kernel
    def thrice(values):
        return _twice(values) + _total(values)

    assert thrice(np.arange(100)) == 3 * 4950
    # This fails if a later numba no longer calls the steps that the pipeline replaces.
    (alone,) = _total.overloads.values()
    assert alone.fndesc.mangled_name not in alone.library.get_asm_str()
    assert "vector.body" not in alone.library.get_llvm_str()

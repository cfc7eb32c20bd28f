"""Runs the examples in the package's docstrings, each module in an empty folder."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import orderopt

PACKAGE = Path(orderopt.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS, verbose=False)
    assert (failed, attempted > 0) == (0, True)

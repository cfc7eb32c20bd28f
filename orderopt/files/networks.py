"""Reads tensor networks and writes contraction paths, both as JSON."""

import json
from itertools import chain
from typing import Any, NamedTuple

from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.support.errors import InputError, require

PATH_FORMAT = 1
PATH_SUFFIXES = (".json",)
_KEYS = ("inputs", "output", "size_dict")

Index = str | int


class NetworkFile(NamedTuple):
    inputs: list[list[Index]]
    output: list[Index]
    sizes: dict[Index, int]


def read_network(path: PathLike) -> NetworkFile:
    """cotengra's layout, or OMEinsum's. The sizes are checked by the search."""
    with access.reading(path) as file:
        content = access.read_json(file)
        if "inputs" not in content and isinstance(einsum := content.get("einsum"), dict):
            require({"ixs", "iy"} <= einsum.keys() and "size" in content, "OMEinsum's JSON needs ixs, iy and size")
            content = dict(zip(_KEYS, (einsum["ixs"], einsum["iy"], content["size"]), strict=True))
        for key in _KEYS:
            require(key in content, f"it has no key {key!r}; a network needs {', '.join(_KEYS)}")
        require(isinstance(content["inputs"], list), "'inputs' must be a list with each tensor's indices")
        require(isinstance(content["size_dict"], dict), "'size_dict' must be an object from each index to its size")
        inputs = [_indices(tensor, f"tensor {number}") for number, tensor in enumerate(content["inputs"])]
        output = _indices(content["output"], "'output'")
        # JSON's keys are always text, so the size of the index 7 is under "7".
        named: dict[str, Index] = {}
        for index in chain(*inputs, output):
            if named.setdefault(str(index), index) != index:
                raise InputError(f"the index {index} is written both as a number and as text")
        sizes = {named[name]: size for name, size in content["size_dict"].items() if name in named}
        return NetworkFile(inputs, output, sizes)


def _indices(value: object, what: str) -> list[Index]:
    """Text stands for its letters, as in einsum."""
    if not isinstance(value, list | str) or any(type(index) not in (str, int) for index in value):
        raise InputError(f"{what} must be a list of indices, each a name or a whole number")
    return list(value)


def write_path(content: dict[str, Any], path: PathLike) -> None:
    with access.replacing(path) as file:
        file.write(json.dumps(content) + "\n")

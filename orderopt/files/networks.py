"""Reads tensor networks and writes contraction paths, both as JSON."""

import json
from itertools import chain
from typing import Any, NamedTuple

from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.files.outputs import replacing
from orderopt.support.errors import InputError, require

PATH_FORMAT = 2
PATH_SUFFIXES = (".json",)
_KEYS = ("inputs", "output", "size_dict")

Index = str | int


class NetworkFile(NamedTuple):
    inputs: list[list[Index]]
    output: list[Index]
    sizes: dict[Index, int]


def read_network(path: PathLike) -> NetworkFile:
    """cotengra's layout, OMEinsum's, or an equation with shapes. The sizes are checked by the search."""
    with access.reading(path) as file:
        content = access.read_json(file)
        if "inputs" not in content and "equation" in content:
            return network_of_equation(content["equation"], content.get("shapes"))
        if "inputs" not in content and isinstance(einsum := content.get("einsum"), dict):
            require({"ixs", "iy"} <= einsum.keys() and "size" in content, "OMEinsum's JSON needs ixs, iy and size")
            content = dict(zip(_KEYS, (einsum["ixs"], einsum["iy"], content["size"]), strict=True))
        for key in _KEYS:
            require(
                key in content, f"it has no key {key!r}; a network needs {', '.join(_KEYS)}, or equation and shapes"
            )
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


def network_of_equation(equation: Any, shapes: Any) -> NetworkFile:
    """As einsum reads it, with an implicit output or an ellipsis, but no axis of size 1 is stretched."""
    from opt_einsum.parser import parse_einsum_input

    require(isinstance(equation, str), "shapes go with an equation, as in 'ab,bc->ac'")
    try:
        shapes = list(map(tuple, shapes))
        terms, output, _ = parse_einsum_input([equation, *shapes], shapes=True)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"the equation must be valid in einsum, with a shape for each tensor: {error}") from error
    inputs = terms.split(",")
    sizes: dict[Index, int] = {}
    for term, shape in zip(inputs, shapes, strict=True):
        require(len(term) == len(shape), f"the tensor {term!r} cannot have the shape {shape}")
        for index, size in zip(term, shape, strict=True):
            require(sizes.setdefault(index, size) == size, f"the index {index!r} has sizes {sizes[index]} and {size}")
    return NetworkFile(list(map(list, inputs)), list(output), sizes)


def _indices(value: object, what: str) -> list[Index]:
    """Text stands for its letters, as in einsum."""
    if not isinstance(value, list | str) or any(type(index) not in (str, int) for index in value):
        raise InputError(f"{what} must be a list of indices, each a name or a whole number")
    return list(value)


def write_path(content: dict[str, Any], path: PathLike) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content) + "\n")

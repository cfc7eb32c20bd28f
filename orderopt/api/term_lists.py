"""A model's terms, as it shows them: by index, as full polynomials, or by name."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar, overload

import numpy as np

from orderopt.core.conditionals.interface import AnyConditional, CategoricalConditional, Conditional
from orderopt.core.variables import Variables
from orderopt.support.errors import InputError, TooWideError, require

MAX_NAMED_TERMS = 2**22
"""A stated limit: a table of them takes about 1 GB."""

Item = TypeVar("Item")


class OnDemand(Sequence[Item]):
    """Makes a variable's entry when it is asked for, since all of them together may not fit in memory."""

    def __init__(self, make: Callable[[Conditional], Item], conditionals: Sequence[AnyConditional]) -> None:
        self._make = make
        self._by_node = sorted(conditionals, key=lambda conditional: conditional.node)

    def __len__(self) -> int:
        return len(self._by_node)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        if isinstance(index, slice):
            return tuple(map(self._entry, self._by_node[index]))
        return self._entry(self._by_node[index])

    def _entry(self, conditional: AnyConditional) -> Item:
        if not isinstance(conditional, Conditional):
            raise InputError(
                "only a model of spins has coefficients and terms; "
                "this one is made of tables or of products of indicators, which `term_table` lists"
            )
        return self._make(conditional)


def term_dictionary(conditional: Conditional) -> dict[tuple[int, ...], float]:
    terms = conditional.terms
    merged: dict[tuple[int, ...], float] = defaultdict(float)
    for members, coefficient in zip(terms.members.tolist(), terms.coefficients.tolist(), strict=True):
        merged[tuple(sorted(member for member in members if member >= 0))] += coefficient
    return dict(sorted(merged.items(), key=lambda item: (len(item[0]), item[0])))


class NamedTerm(NamedTuple):
    """A row of `term_table`."""

    variable: Hashable
    value: Hashable
    term: str
    weight: float
    parents: tuple[Hashable, ...]
    parent_values: tuple[Hashable, ...]


def named_terms(conditionals: Sequence[AnyConditional], variables: Variables) -> Iterator[NamedTerm]:
    """Too many are refused before the first is asked for."""
    require(not variables.hidden, "this model holds a long clause or gate as a chain, so its terms cannot be listed")
    count = 0
    for conditional in conditionals:
        if (count := count + conditional.term_count) > MAX_NAMED_TERMS:
            raise TooWideError(f"the model has over {MAX_NAMED_TERMS:,} terms, which is too many to list")
    values = [each.tolist() for each in variables.by_code]
    return (term for conditional in conditionals for term in _terms_of(conditional, variables.labels, values))


def _terms_of(
    conditional: AnyConditional, labels: Sequence[Hashable], values: Sequence[Sequence[Hashable]]
) -> Iterator[NamedTerm]:
    if isinstance(conditional, CategoricalConditional):
        terms, form, joint = conditional.terms, "{}={}", " & "
    else:
        assert isinstance(conditional, Conditional)
        # Code 0 is the spin +1, whose log-odds are 2h.
        spins = term_dictionary(conditional).items()
        terms = {tuple((spin, 0) for spin in term): np.array([2 * weight]) for term, weight in spins}
        form, joint = "sign({}={})", " * "
    for product, weights in terms.items():
        parents = tuple(labels[parent] for parent, _ in product)
        held = tuple(values[parent][code] for parent, code in product)
        text = joint.join(map(form.format, parents, ("" if value is None else value for value in held))) or "constant"
        for value, weight in zip(values[conditional.node], weights.tolist(), strict=False):
            if weight:
                yield NamedTerm(labels[conditional.node], value, text, weight, parents, held)

"""Soft evidence: a likelihood for each code of a variable, which is the same as observing one more child of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from orderopt.core.blocks import Counted
from orderopt.core.conditionals import AnyConditional, Forward, TableConditional, TableProduct
from orderopt.core.factors import Table
from orderopt.support.errors import require

_TRIES_AT_ONCE, _LEAST_KEPT_SHARE = 2**14, 1e-3
"""A stated limit: below it, each draw that is kept would cost a thousand."""


def with_children(
    conditionals: Sequence[AnyConditional], likelihoods: Iterable[tuple[int, np.ndarray]]
) -> list[AnyConditional]:
    """One for each likelihood, last in the order. Its code 0 has the chance ½ at the likeliest code of its parent."""
    extended, by_node = list(conditionals), {each.node: each for each in conditionals}
    for child, (node, weights) in enumerate(likelihoods, len(conditionals)):
        chances = np.pad(weights, (0, by_node[node].cardinality - len(weights))) / (weights.max() or 1) / 2
        with np.errstate(divide="ignore"):
            table = np.log([chances, 1 - chances])
        kind = Forward if isinstance(by_node[node], Forward) else TableProduct
        extended.append(
            TableConditional(child, np.array([node]), (table[0] - table[1]) / 2)
            if conditionals[0].is_packed
            else kind(child, np.array([node]), 2, own=[Table((child, node), table)])
        )
    return extended


def thinned(
    draw: Callable[[int], Counted], likelihoods: Mapping[int, np.ndarray], count: int, rng: np.random.Generator
) -> Counted:
    """For a model that can only draw. Each of its draws is kept with a chance in proportion to its likelihood."""
    kept = tried = 0
    while kept < count:
        for codes, effective in draw(_TRIES_AT_ONCE):
            chances = np.prod([(each / each.max())[codes[node]] for node, each in likelihoods.items()], axis=0)
            chosen = np.flatnonzero(rng.random(len(chances)) < chances)[: count - kept]
            kept, tried = kept + len(chosen), tried + len(chances)
            if len(chosen):
                yield codes[:, chosen], effective * len(chosen) / len(chances)
        is_worth_it = kept >= min(count, _LEAST_KEPT_SHARE * tried)
        require(is_worth_it, "too few draws of this model, which is not exact, agree; give that evidence to `derive`")

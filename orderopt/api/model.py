"""An autoregressive model, fitted or derived."""

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from orderopt.api.frames import frame_of, probability_frame, term_frame
from orderopt.api.imputing import best_cells, drawn_cells, imputed
from orderopt.api.rows import Matched, asked_nodes, given_codes, matched, whole_spins
from orderopt.api.term_lists import OnDemand, named_terms, term_dictionary
from orderopt.core.blocks import Blocks, CellsOf, Counted
from orderopt.core.conditionals import AnyConditional, Unsummed
from orderopt.core.conditionals.polynomial import expanded
from orderopt.core.data import Data
from orderopt.core.evidence import NO_DIRECTION
from orderopt.core.seeds import generator_of
from orderopt.core.variables import GAP, IMPOSSIBLE, Variables
from orderopt.exact.gaps.answers import log_probabilities, probabilities
from orderopt.exact.gaps.filling import drawn, likeliest
from orderopt.exact.gaps.network import Network
from orderopt.exact.given import draws_given
from orderopt.exact.soft import thinned, with_children
from orderopt.files.samples.named_values import read_rows, read_rows_to_score
from orderopt.support.arguments import whole_number
from orderopt.support.errors import require, warn_of_convergence

if TYPE_CHECKING:
    import pandas as pd

    from orderopt.deriving.answers import Answers

MAX_ARRAY_BYTES, MAX_DRAWS = 4 * 2**30, 10_000
"""Stated limits."""
Labels = Hashable | list[Hashable] | None
Settings = Mapping[Hashable, Hashable] | None


@dataclass(frozen=True, eq=False, repr=False)
class AutoregressiveModel:
    """One conditional for each variable. `fit` and `read_model` return one.

    A spin has p(x | parents) ∝ exp(x·h). A model with many `values` has no `coefficients` or `terms`.

    Attributes:
        labels: The variables' labels. Every index, and the columns of samples, follow them.
        order: (variables,) indices in sampling order.
        parents: For each variable, the indices of the variables that its conditional reads.
        coefficients: For each variable, h as a full polynomial in its parents: the constant, then the parents, their
            pairs, and so on, lexicographically. It is made when it is asked for, and `terms` is far shorter.
        model_order: No term has more than `model_order` − 1 parents.
        l1: The L1 weight of the fit, or 0.

    >>> import orderopt
    >>> model = orderopt.fit([[1, 1], [-1, -1], [1, 1], [1, -1]], "grid:1x2", "sequential", conditionals="full")
    >>> model.labels, model.parents[1].tolist(), model.sample(5, seed=0).shape
    ((1, 2), [0], (5, 2))
    """

    variables: Variables
    conditionals: Sequence[AnyConditional]
    """In sampling order."""
    l1: float = 0.0
    _cut_short: str = ""
    """What the fit left undone, if anything."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(variables={len(self.variables)}, model_order={self.model_order})"

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.variables.labels

    @cached_property
    def order(self) -> np.ndarray:
        return np.array([each.node for each in self.conditionals if each.node < len(self.labels)], np.int64)

    @cached_property
    def parents(self) -> tuple[np.ndarray, ...]:
        """Through a hidden variable or a slice, a conditional may read any earlier variable."""
        n, ranks = len(self.labels), np.argsort(self.order)
        return tuple(
            self.order[:rank] if isinstance(each, Unsummed) or each.parents.max(initial=0) >= n else each.parents
            for each, rank in zip(sorted(self.conditionals, key=lambda each: each.node), ranks, strict=False)
        )

    @cached_property
    def model_order(self) -> int:
        return max(each.model_order for each in self.conditionals)

    @cached_property
    def coefficients(self) -> Sequence[np.ndarray]:
        return OnDemand(partial(expanded, model_order=self.model_order), self.conditionals)

    @cached_property
    def _network(self) -> Network:
        return Network(self.conditionals, self._pinned)

    @property
    def values(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """From each label to the values that its variable has, or for a number or a date, the names of its ranges.

        >>> import orderopt
        >>> orderopt.fit([[1, 0], [0, 0], [1, 1]], "grid:1x2", "sequential").values
        {1: (0, 1), 2: (0, 1)}
        """
        return dict(zip(self.labels, map(tuple, self.variables.values), strict=True))

    @cached_property
    def terms(self) -> Sequence[dict[tuple[int, ...], float]]:
        """For each variable, the terms of h that are not 0, as {rising indices: coefficient}. () is the constant.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1]] * 4 + [[1, -1], [-1, 1]], "grid:1x2", "sequential", l1=1e-9)
        >>> {term: round(value, 3) for term, value in model.terms[1].items()}
        {(0,): 0.693}
        """
        return OnDemand(term_dictionary, self.conditionals)

    def sample(
        self,
        count: int,
        seed: int | None = None,
        given: Mapping[Hashable, object] | None = None,
        *,
        corrected: bool | None = None,
        do: Settings = None,
    ) -> np.ndarray:
        """Draw (count, variables) samples, in the coding of the training data, or with the values as they were named.

        Args:
            count: The number of rows.
            seed: Fixes the rows. None takes a fresh one.
            given: {label: value} of any variables to condition on. In place of a value there may be a set of them,
                or {value: likelihood}. That is exact where the width allows. Otherwise the rows are resampled, and
                the `orderopt` logger says how many are effectively independent.
            corrected: A derived model draws from the Boltzmann distribution itself, unless this is False. The draws
                are then those of its conditionals, which `log_prob` describes.
            do: {label: value} of variables of a Bayesian network that are set, and so cut from their parents.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1], [1, 1], [1, -1]], "grid:1x2", "sequential")
        >>> model.sample(3, seed=0, given={2: -1})[:, 1].tolist()
        [-1, -1, -1]
        """
        count = whole_number(count, "the count")
        dtype = self.variables.dtype
        size = count * len(self.labels) * dtype.itemsize
        require(size <= MAX_ARRAY_BYTES, "that is over 4 GB of samples; use sample_blocks")
        blocks = self.sample_blocks(count, seed, given, corrected=corrected, do=do)
        rows = np.empty((count, len(self.labels)), dtype)
        start = 0
        for block in blocks:
            rows[start : start + len(block)] = block
            start += len(block)
        return rows

    def sample_frame(
        self,
        count: int,
        seed: int | None = None,
        given: Mapping[Hashable, object] | None = None,
        *,
        corrected: bool | None = None,
        do: Settings = None,
    ) -> "pd.DataFrame":
        """The rows of `sample` as a DataFrame, with a column for each label, of the dtype that it was fitted on.

        >>> import orderopt
        >>> model = orderopt.derive(orderopt.factor_graph([(["sky"], [0, 1])], {"sky": ["grey", "blue"]}))
        >>> model.sample_frame(2)["sky"].tolist()
        ['blue', 'blue']
        """
        return frame_of(self.sample(count, seed, given, corrected=corrected, do=do), self.variables)

    def sample_blocks(
        self,
        count: int,
        seed: int | None = None,
        given: Mapping[Hashable, object] | None = None,
        *,
        corrected: bool | None = None,
        do: Settings = None,
    ) -> Blocks:
        """The rows of `sample`, a few thousand at a time, in constant memory.

        The iterator's `effective` is the number of effectively independent rows among those that it has drawn.

        >>> import orderopt
        >>> blocks = orderopt.fit([[1, 1], [-1, -1]], "grid:1x2", "sequential").sample_blocks(100, seed=0)
        >>> sum(len(block) for block in blocks), blocks.effective
        (100, 100.0)
        """
        if do is not None:
            return self._intervened(do).sample_blocks(count, seed, given, corrected=corrected)
        count = whole_number(count, "the count")
        require(count >= 0, f"the count must be 0 or more, not {count}")
        rng = generator_of(seed)
        variables = self.variables
        named = variables.by_node({} if given is None or (isinstance(given, list | tuple) and not given) else given)
        soft = {
            node: variables.likelihoods(node, cell)[variables.places[node]]
            for node, cell in named.items()
            if variables.is_soft(node, cell)
        }
        fixed, numbers = given_codes({node: cell for node, cell in named.items() if node not in soft}, variables)
        cells: dict[int, CellsOf] = {
            node: partial(ranges.repeated, numbers[node])
            if node in numbers
            else partial(ranges.drawn, rng=rng.spawn(1)[0])
            for node, ranges in self.variables.ranges.items()
        }
        self._warn_if_unfinished()
        return Blocks(self._soft_draws(fixed, soft, count, rng, corrected), self.variables, cells)

    def log_prob(self, samples: object) -> np.ndarray:
        """The natural logarithm of the probability of what is there in each row. An impossible row has −inf.

        In numbers it is a density, and in dates a density for each second.

        Args:
            samples: A DataFrame, (rows, variables) values, `Data`, a file's path, or one or more mappings from
                label to value. In a mapping, a set of values or {value: likelihood} may stand for a value.
                Named columns are matched by label, and any others are passed over. Gaps, and variables with no
                column, are summed over. Where that would cost too much it is estimated, with an `InputWarning`.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1], [1, -1], [-1, 1]], "grid:1x2", "sequential")
        >>> np.exp(model.log_prob([[1, -1], [1, None]])).round(3).tolist()
        [0.25, 0.5]
        """
        rows = self._rows(samples)
        self._warn_if_unfinished()
        if self.variables.coding and (packed := whole_spins(rows, self.labels)):
            return np.concatenate([log_probabilities(self._network, bits) for bits, _ in packed.blocks()])
        known = matched(rows, self.variables)
        model, codes = self._observing(known)
        within = sum(self.variables.ranges[node].log_densities(numbers) for node, numbers in known.numbers.items())
        result = log_probabilities(model._network, codes) + within
        for _, weights, holders in known.soft:
            result[holders] += math.log(2) + math.log(weights.max() or 1)
        return result

    def probabilities(self, rows: object, label: Labels = None, *, do: Settings = None) -> "pd.DataFrame":
        """The probability of each value of `label`, given the rest of each row. A row whose rest is impossible has NaN.

        Args:
            rows: As for `log_prob`. The result has their index.
            label: One label gives a column for each value, and a list of labels their joint table. None gives the
                posterior of every variable given the whole row, in columns (label, value).
            do: As for `sample`.

        >>> import orderopt
        >>> names = {"rain": ["no", "yes"], "grass": ["dry", "wet"]}
        >>> model = orderopt.derive(orderopt.factor_graph([(["rain", "grass"], [[5, 1], [1, 3]])], names))
        >>> model.probabilities({"grass": "wet"}, "rain").round(2).to_dict("records")
        [{'no': 0.25, 'yes': 0.75}]
        """
        if do is not None:
            return self._intervened(do).probabilities(rows, label)
        self._warn_if_unfinished()
        rows, nodes = self._rows(rows), asked_nodes(label, self.variables)
        model, codes = self._observing(matched(rows, self.variables, but=() if label is None else nodes))
        return probability_frame(model._probabilities, codes, self.variables, rows, label)

    def likeliest(self, rows: object, labels: Labels = None, *, do: Settings = None) -> Any:
        """`rows` as `impute` returns them, but with the jointly likeliest values of `labels`, or of all variables.

        The other gaps are summed over, and stay. A label that has no column gets one, and what is observed is kept.

        >>> import orderopt
        >>> names = {"rain": ["no", "yes"], "grass": ["dry", "wet"]}
        >>> model = orderopt.derive(orderopt.factor_graph([(["rain", "grass"], [[5, 0], [4, 3]])], names))
        >>> model.likeliest({}), model.likeliest({}, ["rain"])
        ({'grass': 'dry', 'rain': 'no'}, {'rain': 'yes'})
        """
        if do is not None:
            return self._intervened(do).likeliest(rows, labels)
        model, known, rows = self._to_fill(rows, allows_unseen=False)
        fill = partial(best_cells, model._likeliest, model._network)
        return imputed(fill, known, rows, 1, asked_nodes(labels, self.variables))[0]

    def impute(self, rows: object, draws: int | None = None, seed: int | None = None) -> Any:
        """A copy of `rows`, in the same form, whose gaps hold their jointly likeliest values given their row.

        A number takes its expected value. Other cells and columns stay as they are.
        A file comes back as a DataFrame of its cells.

        Args:
            rows: As for `log_prob`. A category that the model lacks stays, and counts as unknown.
            draws: For multiple imputation: a list of so many copies, each with one draw of the gaps.
            seed: Fixes the draws. None takes a fresh one.

        >>> import orderopt
        >>> names = {"rain": ["no", "yes"], "grass": ["dry", "wet"]}
        >>> model = orderopt.derive(orderopt.factor_graph([(["rain", "grass"], [[5, 1], [1, 3]])], names))
        >>> model.impute({"grass": "wet", "rain": None})
        {'grass': 'wet', 'rain': 'yes'}
        """
        model, known, rows = self._to_fill(rows, allows_unseen=True)
        if draws is None:
            return imputed(partial(best_cells, model._likeliest, model._network), known, rows, 1)[0]
        count, rng = whole_number(draws, "the number of draws"), generator_of(seed)
        require(1 <= count <= MAX_DRAWS, f"the number of draws must be from 1 to {MAX_DRAWS:,}, not {count}")
        return imputed(partial(drawn_cells, model._drawn, count, rng), known, rows, count)

    def term_table(self) -> "pd.DataFrame":
        """The terms by name, in sampling order. Each adds `weight` × `term` to the logit of `variable` = `value`.

        The term "a=x & b=y" is 1 where both hold, and otherwise 0. Among spins it is a product of signs, and
        "sign(a=x)" is 1 where that holds, and otherwise −1. `parents` and `parent_values` say the same as tuples.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1]] * 4 + [[1, -1], [-1, 1]], "grid:1x2", "sequential", l1=1e-9)
        >>> model.term_table().round(3).to_numpy()[-1].tolist()
        [2, 1, 'sign(1=1)', 1.386, (1,), (1,)]
        """
        return term_frame(named_terms(self.conditionals, self.variables))

    @property
    def _pinned(self) -> Mapping[int, int]:
        """The bits of the spins that were given when the model was derived."""
        return {}

    @cached_property
    def _answers(self) -> "Answers | None":
        """What answers in place of the conditionals, where they only come near the model's distribution."""
        return None

    def _intervened(self, do: Settings) -> "AutoregressiveModel":
        require(not self.variables.by_node(do, "`do`"), NO_DIRECTION)
        return self

    def _observing(self, known: Matched) -> tuple["AutoregressiveModel", np.ndarray]:
        """The model and the codes, with an observed child for each likelihood."""
        if not known.soft:
            return self, known.codes
        require(not self._answers, "this model is not exact, so give sets and likelihoods to `derive` or `sample`")
        model = replace(self, conditionals=with_children(self.conditionals, [each[:2] for each in known.soft]))
        codes = np.pad(known.codes, [(0, len(model.conditionals) - len(known.codes)), (0, 0)], constant_values=GAP)
        for child, (*_, holders) in enumerate(known.soft, len(self.conditionals)):
            codes[child, holders] = 0
        return model, codes

    def _to_fill(self, rows: Any, *, allows_unseen: bool) -> tuple["AutoregressiveModel", Matched, Any]:
        rows = read_rows(rows, self.variables, None)[0] if isinstance(rows, str | os.PathLike) else rows
        rows = rows.to_frame() if isinstance(rows, Data) and not rows.variables.coding else rows
        self._warn_if_unfinished()
        known = matched(rows, self.variables, allows_unseen=allows_unseen)
        model, codes = self._observing(known)
        return model, replace(known, codes=codes), rows

    def _soft_draws(
        self,
        given: dict[int, int],
        soft: dict[int, np.ndarray],
        count: int,
        rng: np.random.Generator,
        corrected: bool | None,
    ) -> Counted:
        for node in [node for node, weights in soft.items() if np.count_nonzero(weights) < 2]:
            given[node] = int(weights.argmax()) if (weights := soft.pop(node)).any() else IMPOSSIBLE
        if not soft or IMPOSSIBLE in given.values():
            return self._draws(given, count, rng, corrected)
        if self._answers and corrected is not False:
            return thinned(lambda size: self._draws(given, size, rng, corrected), soft, count, rng)
        model = replace(self, conditionals=with_children(self.conditionals, soft.items()))
        given |= dict.fromkeys(range(len(self.conditionals), len(model.conditionals)), 0)
        blocks = model._draws(given, count, rng, corrected)
        return ((codes[: len(self.labels)], effective) for codes, effective in blocks)

    def _warn_if_unfinished(self) -> None:
        if self._cut_short:
            warn_of_convergence(self._cut_short)

    def _draws(self, given: Mapping[int, int], count: int, rng: np.random.Generator, corrected: bool | None) -> Counted:
        require(not corrected, "corrected draws need a model from `derive`, which holds its couplings; this was fitted")
        return draws_given(self._network, given, count, rng)

    def _probabilities(self, codes: np.ndarray, nodes: Sequence[int]) -> list[np.ndarray]:
        return self._answers.chances(codes, nodes) if self._answers else probabilities(self._network, codes, nodes)

    def _likeliest(self, codes: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
        if self._answers:
            return self._answers.likeliest(codes, nodes)
        n = len(self.labels)
        if self.variables.hidden and (np.delete(codes[:n], nodes, axis=0) != GAP).all():
            # A whole row fixes the hidden variables, so their maximum is their sum, and it is far narrower.
            nodes = [*nodes, *range(n, n + self.variables.hidden)]
        return likeliest(self._network, codes, nodes)

    def _drawn(self, codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._answers.drawn(codes, count, rng) if self._answers else drawn(self._network, codes, count, rng)

    def _rows(self, rows: object) -> object:
        return read_rows_to_score(rows, self.variables) if isinstance(rows, str | os.PathLike) else rows

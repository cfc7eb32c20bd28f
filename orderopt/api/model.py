"""An autoregressive model, fitted or derived."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orderopt.api.drawing import NamedBlocks, categorical_draws, given_codes
from orderopt.api.frames import frame_of, probability_frame, term_frame
from orderopt.api.imputing import imputed
from orderopt.api.scoring import log_probabilities_of_rows
from orderopt.api.term_lists import Expanded, OnDemand, named_terms, term_dictionary
from orderopt.api.value_names import ValueNames
from orderopt.core.blocks import Blocks, plain_blocks, resampled_blocks
from orderopt.core.conditionals import (
    AnyConditional,
    Conditional,
    PolynomialConditional,
    TableProduct,
)
from orderopt.core.conditionals.polynomial import full_polynomials
from orderopt.core.graph import index_nodes
from orderopt.core.seeds import generator_of
from orderopt.core.weighted import WeightedSampler
from orderopt.core.words import Polynomial
from orderopt.deriving.discrete.given import TableRowSolver
from orderopt.deriving.given import conditioned
from orderopt.exact.gaps.network import Network
from orderopt.support.arguments import whole_number
from orderopt.support.errors import require

if TYPE_CHECKING:
    import pandas as pd

MAX_ARRAY_BYTES = 4 * 2**30
"""A stated limit."""

NAMED = "named"
"""The coding of a model whose variables have values of their own."""


@dataclass(frozen=True, eq=False)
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
    >>> model = orderopt.fit([[1, 1], [-1, -1], [1, 1], [1, -1]], "grid:1x2", "sequential")
    >>> model.labels, model.parents[1].tolist(), model.sample(5, seed=0).shape
    ((1, 2), [0], (5, 2))
    """

    labels: tuple[Hashable, ...]
    order: np.ndarray = field(repr=False)
    parents: tuple[np.ndarray, ...] = field(repr=False)
    coefficients: Sequence[np.ndarray] = field(repr=False)
    model_order: int
    l1: float
    coding: str = "spin"
    named: bool = True
    """Whether the training data had column names, which a CSV of samples then repeats."""
    _value_names: ValueNames | None = field(default=None, repr=False, kw_only=True)
    """None where `coding` says what the values are."""
    _spin_dtypes: Sequence[str] = field(default=(), repr=False, kw_only=True)
    """There, those of the DataFrame that the model was fitted on."""

    @cached_property
    def _any_conditionals(self) -> Sequence[AnyConditional]:
        if isinstance(self.coefficients, Expanded):
            return self.coefficients.conditionals
        return full_polynomials(self.order, self.parents, self.coefficients, self.model_order)

    @cached_property
    def _conditionals(self) -> list[Conditional]:
        """Those of spins. A model with many values has none."""
        return [each for each in self._any_conditionals if isinstance(each, Conditional)]

    @cached_property
    def _tables(self) -> list[TableProduct]:
        """Those of a derived model with many values."""
        return [each for each in self._any_conditionals if isinstance(each, TableProduct)]

    @cached_property
    def _network(self) -> Network:
        return Network(self._any_conditionals, self._pinned, TableRowSolver(self._tables) if self._tables else None)

    @cached_property
    def _names(self) -> ValueNames:
        return self._value_names or replace(ValueNames.of_spins(self.labels, self.coding), dtypes=self._spin_dtypes)

    @property
    def values(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """From each label to the values that its variable has.

        >>> import orderopt
        >>> orderopt.fit([[1, 0], [0, 0], [1, 1]], "grid:1x2", "sequential").values
        {1: (0, 1), 2: (0, 1)}
        """
        return dict(zip(self.labels, self._names.names, strict=True))

    @cached_property
    def terms(self) -> Sequence[dict[tuple[int, ...], float]]:
        """For each variable, the terms of h that are not 0, as {rising indices: coefficient}. () is the constant.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1]] * 4 + [[1, -1], [-1, 1]], "grid:1x2", "sequential", l1=1e-9)
        >>> {term: round(value, 3) for term, value in model.terms[1].items()}
        {(0,): 0.693}
        """
        return OnDemand(term_dictionary, self._any_conditionals)

    def sample(
        self,
        count: int,
        seed: int | None = None,
        given: Mapping[Hashable, object] | None = None,
        *,
        corrected: bool = False,
    ) -> np.ndarray:
        """Draw (count, variables) samples, in the coding of the training data, or with the values as they were named.

        Args:
            count: The number of rows.
            seed: Fixes the rows. None takes a fresh one.
            given: {label: value} of any variables to condition on. That is exact where the width allows. Otherwise
                the rows are resampled, and the `orderopt` logger says how many are effectively independent.
            corrected: For a derived model, resample to the Boltzmann distribution itself.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1], [1, 1], [1, -1]], "grid:1x2", "sequential")
        >>> model.sample(3, seed=0, given={2: -1})[:, 1].tolist()
        [-1, -1, -1]
        """
        count = whole_number(count, "the count")
        dtype = sample_dtype(self)
        size = count * len(self.labels) * dtype.itemsize
        require(size <= MAX_ARRAY_BYTES, "that is over 4 GB of samples; use sample_blocks")
        blocks = self.sample_blocks(count, seed, given, corrected=corrected)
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
        corrected: bool = False,
    ) -> "pd.DataFrame":
        """The rows of `sample` as a DataFrame, with a column for each label, of the dtype that it was fitted on.

        >>> import orderopt
        >>> model = orderopt.derive(orderopt.factor_graph([(["sky"], [0, 1])], {"sky": ["grey", "blue"]}))
        >>> model.sample_frame(2)["sky"].tolist()
        ['blue', 'blue']
        """
        return frame_of(self.sample(count, seed, given, corrected=corrected), self._names)

    def sample_blocks(
        self,
        count: int,
        seed: int | None = None,
        given: Mapping[Hashable, object] | None = None,
        *,
        corrected: bool = False,
    ) -> Blocks:
        """The rows of `sample`, a few thousand at a time, in constant memory.

        The iterator's `effective` is the number of effectively independent rows among those that it has drawn.

        >>> import orderopt
        >>> blocks = orderopt.fit([[1, 1], [-1, -1]], "grid:1x2", "sequential").sample_blocks(100, seed=0)
        >>> sum(len(block) for block in blocks), blocks.effective
        (100, 100.0)
        """
        count = whole_number(count, "the count")
        require(count >= 0, f"the count must be 0 or more, not {count}")
        rng = generator_of(seed)
        fixed = {} if given is None else self._fixed_codes(given)
        messages = self._messages(corrected)
        if not self._conditionals:
            counted = categorical_draws(self._network, fixed, count, rng)
        elif messages or (exact := conditioned(self._conditionals, fixed)) is None:
            counted = resampled_blocks(WeightedSampler(self._conditionals, messages, fixed), count, rng)
        else:
            counted = plain_blocks(exact, fixed, count, rng)
        return NamedBlocks(counted, self._value_names) if self._value_names else Blocks(counted, self.coding)

    def log_prob(self, samples: object) -> np.ndarray:
        """The natural logarithm of the probability of what is there in each row. An impossible row has −inf.

        Args:
            samples: A DataFrame, (rows, variables) values, `Data`, or one or more mappings from label to value.
                Named columns are matched by label, and any others are passed over. Gaps, and variables with no
                column, are summed over. Where that would cost too much it is estimated, with an `InputWarning`.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1], [1, -1], [-1, 1]], "grid:1x2", "sequential")
        >>> np.exp(model.log_prob([[1, -1], [1, None]])).round(3).tolist()
        [0.25, 0.5]
        """
        return log_probabilities_of_rows(self._network, self._names, samples)

    def probabilities(self, rows: object, label: Hashable) -> "pd.DataFrame":
        """The probability of each value of `label`, given the rest of each row. `rows` are as for `log_prob`.

        The result has a column for each value, and the index of `rows`. A row whose rest is impossible has NaN.

        >>> import orderopt
        >>> names = {"rain": ["no", "yes"], "grass": ["dry", "wet"]}
        >>> model = orderopt.derive(orderopt.factor_graph([(["rain", "grass"], [[5, 1], [1, 3]])], names))
        >>> model.probabilities({"grass": "wet"}, "rain").round(2).to_dict("records")
        [{'no': 0.25, 'yes': 0.75}]
        """
        return probability_frame(self._network, self._names, rows, label)

    def impute(self, rows: object) -> Any:
        """A copy of `rows`, in the same form, with each gap filled by its likeliest value given its row.

        Each gap is judged by itself, which gets the most cells right. Other cells and columns stay as they are.

        >>> import orderopt
        >>> names = {"rain": ["no", "yes"], "grass": ["dry", "wet"]}
        >>> model = orderopt.derive(orderopt.factor_graph([(["rain", "grass"], [[5, 1], [1, 3]])], names))
        >>> model.impute({"grass": "wet", "rain": None})
        {'grass': 'wet', 'rain': 'yes'}
        """
        return imputed(self._network, self._names, rows)

    def term_table(self) -> "pd.DataFrame":
        """The terms by name, in sampling order. Each adds `weight` × `term` to the logit of `variable` = `value`.

        The term "a=x & b=y" is 1 where both hold, and otherwise 0. Among spins it is a product of signs, and
        "sign(a=x)" is 1 where that holds, and otherwise −1. `parents` and `parent_values` say the same as tuples.

        >>> import orderopt
        >>> model = orderopt.fit([[1, 1], [-1, -1]] * 4 + [[1, -1], [-1, 1]], "grid:1x2", "sequential", l1=1e-9)
        >>> model.term_table().round(3).to_numpy()[-1].tolist()
        [2, 1, 'sign(1=1)', 1.386, (1,), (1,)]
        """
        return term_frame(named_terms(self._any_conditionals, self._names))

    @property
    def _pinned(self) -> Mapping[int, int]:
        """The bits of the spins that were given when the model was derived."""
        return {}

    def _messages(self, corrected: bool) -> Sequence[Polynomial]:
        """What a `WeightedSampler` needs for corrected draws."""
        require(
            not corrected, "corrected draws need a model from `derive`, which holds its couplings; this one was fitted"
        )
        return ()

    def _fixed_codes(self, given: Mapping[Hashable, object]) -> dict[int, int]:
        return given_codes(given, self._names)


def model_of(
    conditionals: Sequence[AnyConditional],
    labels: tuple[Hashable, ...],
    l1: float = 0.0,
    coding: str = "spin",
    named: bool = True,
    value_names: ValueNames | None = None,
) -> AutoregressiveModel:
    """From conditionals of any kinds, in sampling order."""
    model_order = max(conditional.model_order for conditional in conditionals)
    by_node = sorted(conditionals, key=lambda conditional: conditional.node)
    order = np.array([conditional.node for conditional in conditionals], np.int64)
    parents = tuple(conditional.parents for conditional in by_node)
    return AutoregressiveModel(
        labels=labels,
        order=order,
        parents=parents,
        coefficients=Expanded(conditionals, model_order),
        model_order=model_order,
        l1=l1,
        coding=NAMED if value_names else coding,
        named=named,
        _value_names=value_names,
    )


def polynomial_model(
    conditionals: Sequence[PolynomialConditional],
    labels: tuple[Hashable, ...],
    l1: float,
    coding: str = "spin",
    named: bool = True,
) -> AutoregressiveModel:
    """From full polynomials of one model order, in sampling order. Such a model is saved in format 1."""
    by_node = sorted(conditionals, key=lambda conditional: conditional.node)
    coefficients = tuple(conditional.coefficients for conditional in by_node)
    return replace(model_of(conditionals, labels, l1, coding, named), coefficients=coefficients)


def conditionals_of(model: AutoregressiveModel) -> list[Conditional]:
    """In sampling order. This is a function so that it stays out of the model's public methods."""
    return model._conditionals


def any_conditionals_of(model: AutoregressiveModel) -> Sequence[AnyConditional]:
    """The same, also where they are not of spins."""
    return model._any_conditionals


def value_names_of(model: AutoregressiveModel) -> ValueNames:
    return model._names


def sample_dtype(model: AutoregressiveModel) -> np.dtype:
    return np.dtype(np.int8) if model.coding in ("spin", "binary") else model._names.dtype


def has_full_polynomials(model: AutoregressiveModel) -> bool:
    return not isinstance(model.coefficients, Expanded)


def with_spin_dtypes(model: AutoregressiveModel, dtypes: Sequence[str]) -> AutoregressiveModel:
    """For `sample_frame`. A model with named values has them already."""
    return model if model.coding == NAMED else replace(model, _spin_dtypes=dtypes)


def with_columns(model: AutoregressiveModel, names: Sequence[Hashable] | None) -> AutoregressiveModel:
    """The same model, with its variables in the sequence of the user's columns. None means they had no names."""
    if names is None:
        return replace(model, named=False)
    old = index_nodes(names, model.labels, "the header")
    new = np.argsort(old)
    labels = tuple(model.labels[node] for node in old)
    if not has_full_polynomials(model):
        conditionals = [conditional.renumbered(new) for conditional in conditionals_of(model)]
        return model_of(conditionals, labels, model.l1, model.coding, model.named)
    return replace(
        model,
        labels=labels,
        order=new[model.order],
        parents=tuple(new[model.parents[node]] for node in old),
        coefficients=tuple(model.coefficients[node] for node in old),
    )

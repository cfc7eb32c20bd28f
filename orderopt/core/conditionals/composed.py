"""What the conditionals of penalty models and mixtures share: each is made of polynomials, and is not one itself."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from orderopt.core.conditionals.interface import Conditional
from orderopt.core.conditionals.polynomial import MAX_TABLE_PARENTS
from orderopt.core.conditionals.table import TableConditional
from orderopt.core.words import Polynomial, to_words
from orderopt.support.errors import TooWideError, require

DAMAGED = "a conditional of a penalty model or a mixture is damaged"


class ComposedConditional(Conditional):
    needs_double = True

    @abstractmethod
    def parts(self) -> list[Polynomial]:
        """All that it holds beside its node. Plain numbers are `constants`."""

    @classmethod
    @abstractmethod
    def of_parts(cls, node: int, parts: Sequence[Polynomial]) -> Self:
        """The reverse of `parts`. It refuses those that are damaged."""

    @cached_property
    def parents(self) -> np.ndarray:  # type: ignore[override]
        members = np.concatenate([part.members.ravel() for part in self.parts()])
        return np.unique(members[members >= 0]).astype(np.int64)

    @property
    def terms(self) -> Polynomial:
        if len(self.parents) > MAX_TABLE_PARENTS:
            raise TooWideError(
                "a conditional that reads a constraint or mixes valleys is listed as terms only up to "
                f"{MAX_TABLE_PARENTS} parents, and this one has {len(self.parents)}"
            )
        return TableConditional(self.node, self.parents, self.table()).terms

    @property
    def term_count(self) -> int:
        return sum(len(part.coefficients) for part in self.parts())

    @property
    def model_order(self) -> int:
        return len(self.parents) + 1

    def table(self) -> np.ndarray:
        patterns = np.arange(1 << len(self.parents))
        words = to_words(patterns >> np.arange(len(self.parents))[:, None] & 1)
        return self._of_parents_alone.fields_at(words)[: len(patterns)]

    def renumbered(self, new: np.ndarray) -> Self:
        return self.of_parts(int(new[self.node]), [part.renumbered(new) for part in self.parts()])

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The integers are the number of parts, each one's terms and degree, and then their members."""
        parts = self.parts()
        header = np.append(len(parts), [part.members.shape for part in parts])
        integers = np.concatenate([header, *(part.members.ravel() for part in parts)])
        return integers, np.concatenate([part.coefficients for part in parts])

    @classmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        require(len(integers) and 0 < 2 * int(integers[0]) < len(integers), DAMAGED)
        header, members = np.split(integers[1:], [2 * integers[0]])
        shapes = header.reshape(-1, 2)
        sizes = shapes.prod(axis=1)
        is_in_range = header.min() >= 0 and header.max() <= max(len(integers), len(reals))
        require(is_in_range and sizes.sum() == len(members) and shapes[:, 0].sum() == len(reals), DAMAGED)
        require(np.isin(members, [-1, *parents]).all(), DAMAGED)
        pieces = zip(
            shapes, np.split(members, sizes.cumsum()[:-1]), np.split(reals, shapes[:-1, 0].cumsum()), strict=True
        )
        # The kernels need the padding last.
        parts = [Polynomial(-np.sort(-flat.reshape(shape).astype(np.int32)), values) for shape, flat, values in pieces]
        return cls.of_parts(node, parts)

"""What a model that is not exact answers for the distribution that it stands for, be that of spins or of tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np

from orderopt.core.blocks import Counted, Pool
from orderopt.core.factors import ImpossibleError
from orderopt.core.variables import GAP, IMPOSSIBLE
from orderopt.exact.gaps.answers import warn_of_estimates
from orderopt.exact.gaps.filling import VOTES

JOINT_VOTES = 16 * VOTES
"""Draws behind an estimate of the jointly likeliest values."""

Result = TypeVar("Result")


class Answers(ABC):
    """Rows are (variables, rows) codes, and `given` is from index to code."""

    @abstractmethod
    def blocks(self, given: Mapping[int, int], count: int, rng: np.random.Generator) -> Counted:
        """Given codes that are impossible are refused before the first block is asked for."""

    @abstractmethod
    def pools(self, count: int, rng: np.random.Generator) -> Iterator[Pool]: ...

    @abstractmethod
    def chances(self, codes: np.ndarray, nodes: Sequence[int]) -> list[np.ndarray]:
        """(rows, codes) of each node, given the known cells. An impossible row has NaN."""

    @property
    @abstractmethod
    def _free(self) -> np.ndarray:
        """The variables that neither the derivation's evidence nor the rest of a whole row fixes."""

    @abstractmethod
    def _best(self, nodes: Sequence[int], given: Mapping[int, int], *, sums: bool) -> tuple[np.ndarray, bool]:
        """The likeliest codes of the nodes, and whether that is proved.

        Unless it `sums` over other free variables, they are those of a lowest state.
        """

    def drawn(self, codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, variables, rows) codes. An impossible row keeps its gaps."""
        result = np.repeat(codes[None], count, axis=0)
        for row in np.flatnonzero((codes == GAP).any(axis=0)):
            with suppress(ImpossibleError):
                result[:, :, row] = rows_of(self.blocks(_given_in(codes[:, row]), count, rng))
        return result

    def likeliest(self, codes: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
        """The codes, with the gaps of `nodes` filled jointly, and the others summed over. An impossible row stays."""
        result, gaps = codes.copy(), codes == GAP
        open_counts = gaps[list(nodes)].sum(axis=0) * (codes != IMPOSSIBLE).all(axis=0)
        singles = np.flatnonzero(open_counts == 1)
        for node, chances in zip(nodes, self.chances(codes[:, singles], nodes), strict=True):
            result[node, singles] = np.where(np.isnan(chances[:, 0]), codes[node, singles], chances.argmax(axis=1))
        others = set(self._free.tolist()) - set(nodes)

        def best(given: Mapping[int, int]) -> tuple[np.ndarray, bool]:
            return self._best([node for node in nodes if node not in given], given, sums=bool(others - given.keys()))

        for rows, filling in by_row(codes, open_counts > 1, best):
            result[np.ix_(np.compress(gaps[list(nodes), rows[0]], nodes), rows)] = filling[:, None]
        return result


def by_row(
    codes: np.ndarray, is_chosen: np.ndarray, answer: Callable[[Mapping[int, int]], tuple[Result, bool]]
) -> Iterator[tuple[np.ndarray, Result]]:
    """The places of each distinct row that is possible, and the `answer` given it, which says whether it is exact."""
    distinct, copies = np.unique(codes[:, is_chosen], axis=1, return_inverse=True)
    estimates = 0
    for number, row in enumerate(distinct.T):
        rows = np.flatnonzero(is_chosen)[copies.ravel() == number]
        with suppress(ImpossibleError):
            result, is_exact = answer(_given_in(row))
            estimates += 0 if is_exact else len(rows)
            yield rows, result
    warn_of_estimates(estimates)


def rows_of(blocks: Counted) -> np.ndarray:
    """(rows, variables) codes."""
    return np.hstack([block for block, _ in blocks]).T


def _given_in(row: np.ndarray) -> dict[int, int]:
    return {node: code for node, code in enumerate(row.tolist()) if code != GAP}

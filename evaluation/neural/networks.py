"""Two networks over spins, and their training, which is the same for every order.

A batch is a (spins, rows) tensor of ±1, and a network gives the logit of +1 for each of its cells.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.words import to_words

BATCH = 256
_MADE_UNITS, _MASKED_UNITS = 3, 16
"""Hidden units for each spin."""
_MADE_RATE, _VAN_RATE = 0.5, 0.04
"""Adam's first learning rates, chosen along the raster order of a 12×12 glass. A MADE's is divided by √spins."""
_VAN_RATE_BY_SPINS = 12
"""Over the spins, it caps a VAN's rate. At the full rate, training along the raster order of a 24×24 glass diverged."""
_COOLING_SHARE = 0.3
"""Of a VAN's steps, in which β rises from 0, lest it settle in one valley."""


def _weights(*shape: int, inputs: int) -> nn.Parameter:
    return nn.Parameter((2 * torch.rand(shape) - 1) / math.sqrt(inputs))


class Made(nn.Module):
    """One hidden layer and a direct term. It knows the order alone, so a spin sees all that come before it."""

    def __init__(self, tree: EliminationTree) -> None:
        super().__init__()
        ranks, n = torch.tensor(tree.ranks), tree.graph.n
        last_seen = torch.arange(_MADE_UNITS * n) % (n - 1)
        self.masks = [
            mask.float() for mask in (last_seen[:, None] >= ranks, ranks[:, None] > last_seen, ranks[:, None] > ranks)
        ]
        self.inner, self.inner_bias = _weights(len(last_seen), n, inputs=n), _weights(len(last_seen), 1, inputs=n)
        self.outer, self.bias = _weights(n, len(last_seen), inputs=len(last_seen)), nn.Parameter(torch.zeros(n, 1))
        self.direct = nn.Parameter(torch.zeros(n, n))

    def forward(self, spins: Tensor) -> Tensor:
        to_hidden, to_logits, earlier = self.masks
        hidden = torch.addmm(self.inner_bias, self.inner * to_hidden, spins).relu_()
        return torch.addmm(self.bias, self.outer * to_logits, hidden) + (self.direct * earlier) @ spins


class Masked(nn.Module):
    """For each spin, a hidden layer and a direct term on its parents alone."""

    def __init__(self, tree: EliminationTree) -> None:
        super().__init__()
        n, d = tree.graph.n, int(tree.sizes.max())
        self.order = tree.order.tolist()
        # Row n of a padded batch is 0, and fills up the smaller parent sets. Row n + 1 is 1, for the biases.
        self.inputs = np.array([[*parents, *[n] * (d - len(parents)), n + 1] for parents in tree.parents])
        self.inner = _weights(n, _MASKED_UNITS, d + 1, inputs=d + 1)
        self.outer = _weights(n, 1, _MASKED_UNITS, inputs=_MASKED_UNITS)
        self.direct = nn.Parameter(torch.zeros(n, 1, d + 1))

    def forward(self, spins: Tensor) -> Tensor:
        inputs = torch.cat([spins, torch.zeros_like(spins[:1]), torch.ones_like(spins[:1])])[self.inputs]
        return (self.outer @ (self.inner @ inputs).relu_() + self.direct @ inputs)[:, 0]

    def draw(self, rows: int, rng: np.random.Generator) -> Tensor:
        """In NumPy, whose small calls cost less."""
        inner, outer, direct = (weights.detach().numpy() for weights in (self.inner, self.outer, self.direct))
        thresholds = rng.logistic(size=(len(inner), rows)).astype(np.float32)
        padded = np.zeros((len(inner) + 2, rows), np.float32)
        padded[-1] = 1
        for spin in self.order:
            inputs = padded[self.inputs[spin]]
            logits = outer[spin, 0] @ np.maximum(inner[spin] @ inputs, 0) + direct[spin, 0] @ inputs
            padded[spin] = np.copysign(1, logits - thresholds[spin])
        return torch.from_numpy(padded[:-2])


def _log_q(network: nn.Module, spins: Tensor) -> Tensor:
    return nn.functional.logsigmoid(spins * network(spins)).sum(dim=0)


def _exponents(model: IsingModel, spins: Tensor) -> Tensor:
    return torch.from_numpy(model.exponent.values_at(to_words(spins.numpy() < 0))[: spins.shape[1]])


def _train(network: nn.Module, rate: float, steps: int, loss_at: Callable[[int], Tensor]) -> None:
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in range(steps):
        optimiser.zero_grad()
        loss_at(step).backward()
        optimiser.step()
        schedule.step()


def _log_ratios(network: nn.Module, model: IsingModel, batches: list[Tensor]) -> np.ndarray:
    with torch.no_grad():
        return torch.cat([_exponents(model, spins) - _log_q(network, spins) for spins in batches]).numpy()


@contextmanager
def _without_denormals() -> Iterator[None]:
    """They are slow. The setting holds for all arithmetic of the thread, Python's too, so it must not outlast a run."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _begin(seed: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)


@_without_denormals()
def train_made(model: IsingModel, tree: EliminationTree, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    """One pass over (rows, spins) draws of the model. Returns log(Z p / q) at each row of `test`."""
    _begin(seed)
    network, batches = Made(tree), torch.from_numpy(train).split(BATCH)
    rate = _MADE_RATE / math.sqrt(model.n)
    _train(network, rate, len(batches), lambda step: -_log_q(network, batches[step].T.float()).mean())
    return _log_ratios(network, model, [rows.T.float() for rows in torch.from_numpy(test).split(BATCH)])


@_without_denormals()
def train_van(model: IsingModel, tree: EliminationTree, steps: int, test_rows: int, seed: int) -> np.ndarray:
    """Minimise the free energy on the network's own draws. Returns log(Z p / q) at fresh ones."""
    _begin(seed)
    network, rng = Masked(tree), np.random.default_rng(seed)

    def loss_at(step: int) -> Tensor:
        spins = network.draw(BATCH, rng)
        log_q = _log_q(network, spins)
        free_energies = log_q.detach() - min(1, step / (_COOLING_SHARE * steps)) * _exponents(model, spins)
        return ((free_energies - free_energies.mean()) * log_q).mean()

    _train(network, min(_VAN_RATE, _VAN_RATE_BY_SPINS / model.n), steps, loss_at)
    return _log_ratios(network, model, [network.draw(BATCH, rng) for _ in range(test_rows // BATCH)])

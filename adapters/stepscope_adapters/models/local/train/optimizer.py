"""This module trains rankers by gradient descent on the log loss of the chosen option."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from stepscope_adapters.models.local.encoder import Floats
from stepscope_adapters.models.local.head import FeatureTable, Layer, Ranker, activations

BATCH = 32

Case = tuple[FeatureTable, int]
"""Options, and the row of the right one."""


@dataclass(frozen=True)
class Schedule:
    """`Schedule` holds the hyperparameters of one training."""

    epochs: int
    rate: float = 0.004
    decay: float = 0.05
    """How strongly weights are drawn back: to zero in a new network, else to where they started."""
    dropout: float = 0.08
    """The share of features hidden in each batch, so that the head leans on no single one."""


def fit_ranker(
    cases: Iterable[Case], schedule: Schedule, *, hidden: tuple[int, ...], networks: int
) -> Ranker:
    tables, answers = map(list, zip(*cases, strict=True))
    names = sorted(set(chain.from_iterable(table.names for table in tables)))
    ranker = Ranker(names, [_fresh((len(names), *hidden, 1), seed) for seed in range(networks)])
    # popping avoids two copies in memory
    inputs = [tables.pop().arranged(ranker.columns) for _ in answers][::-1]
    for seed, layers in enumerate(ranker.networks):
        _descend(layers, inputs, np.array(answers), schedule, seed, anchored=False)
    return ranker


def tune_ranker(start: Ranker, cases: Iterable[Case], schedule: Schedule) -> Ranker:
    tables, answers = zip(*cases, strict=True)
    inputs = [table.arranged(start.columns) for table in tables]
    ranker = Ranker.load(start.dump())
    for seed, layers in enumerate(ranker.networks):
        _descend(layers, inputs, np.array(answers), schedule, seed, anchored=True)
    return ranker


def _fresh(sizes: tuple[int, ...], seed: int) -> list[Layer]:
    random = np.random.default_rng(seed)
    return [
        (random.standard_normal((width, out), np.float32) / np.float32(width**0.5), np.zeros(out, np.float32))
        for width, out in pairwise(sizes)
    ]


def _descend(
    layers: list[Layer],
    inputs: Sequence[Floats],
    answers: np.ndarray,
    schedule: Schedule,
    seed: int,
    anchored: bool,
) -> None:
    """Run AdamW in place, with a learning rate that falls to zero."""
    random = np.random.default_rng(seed)
    parameters = list(chain.from_iterable(layers))
    anchors = [parameter * anchored for parameter in parameters]
    means, squares = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    order = np.concatenate([random.permutation(len(inputs)) for _ in range(schedule.epochs)])
    batches = np.array_split(order, max(len(order) // BATCH, 1))
    for step, batch in enumerate(batches, 1):
        values = np.concatenate([inputs[i] for i in batch])
        values *= random.random(values.shape[1]) >= schedule.dropout
        gradients = _gradients(layers, values, np.array([len(inputs[i]) for i in batch]), answers[batch])
        rate = schedule.rate * (1 - (step - 1) / len(batches))
        for parameter, anchor, gradient, mean, square in zip(
            parameters, anchors, gradients, means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-6)
            parameter -= rate * (direction + schedule.decay * (parameter - anchor))


def _gradients(layers: list[Layer], values: Floats, counts: np.ndarray, answers: np.ndarray) -> list[Floats]:
    """`values` holds the options of several requests, `counts` rows each."""
    outputs = activations(layers, values)
    starts = np.cumsum(counts) - counts
    odds = np.exp(outputs[-1] - np.maximum.reduceat(outputs[-1], starts).repeat(counts, axis=0))
    error: Floats = np.divide(odds, np.add.reduceat(odds, starts).repeat(counts, axis=0), dtype=np.float32)
    error[starts + answers] -= 1
    # Most options are ruled out early on, and leaving them out of the way back halves the work.
    live = np.flatnonzero(np.abs(error[:, 0]) > 1e-5)
    outputs, error = [output[live] for output in outputs], error[live] / np.float32(len(counts))
    gradients: list[Floats] = []
    for depth in reversed(range(len(layers))):
        gradients[:0] = [outputs[depth].T @ error, error.sum(axis=0)]
        if depth:
            error = (error @ layers[depth][0].T) * (outputs[depth] > 0)
    return gradients

"""Fits a head to examples, by the log loss of the chosen option among all of its request's options."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from stepscope.browser.page import Operation
from stepscope.browser.questions import target_question
from stepscope_adapters.local.encoder import Encoder, Floats
from stepscope_adapters.local.features import Option
from stepscope_adapters.local.head import Head, Layer, Ranker, Table, activations
from stepscope_adapters.local.scorer import Reader
from stepscope_adapters.local.train.examples import Example

BATCH = 32
RATE = 0.004
DECAY = 0.05
DROPOUT = 0.05
"""The share of features hidden in each batch, so that the head leans on no single one."""

Case = tuple[Table, int]
"""Options, and the row of the right one."""


def fit(examples: list[Example], encoder: Encoder) -> Head:
    """Texts come first, since whether the goal has a text for a field is a feature of typing in it."""
    reader = Reader(encoder)
    texts = fit_ranker(_text_cases(reader, examples), hidden=(48,), epochs=6, networks=2)
    actions = fit_ranker(_action_cases(reader, examples, texts), hidden=(64, 24), epochs=10, networks=3)
    return Head(actions, texts)


def _text_cases(reader: Reader, examples: list[Example]) -> Iterator[Case]:
    for example in examples:
        if "text" in example.answer:
            texts, table = reader.texts(example.request)
            rows = [*texts, None]
            if example.answer["text"] in rows:  # a text that is no span of the goal cannot be learnt
                yield table, rows.index(example.answer["text"])


def _action_cases(reader: Reader, examples: list[Example], texts: Ranker) -> Iterator[Case]:
    for example in examples:
        if operation := example.answer.get("operation"):
            asked = example.request["questions"]["operation"]
            options, table = reader.actions(asked["instructions"]["goal"], example.request["state"], texts)
            offered = [row for row, option in enumerate(options) if option.operation in asked["criteria"]]
            chosen = Option(operation, example.answer.get(target_question(Operation(operation)) or ""))
            yield Table(table.names, table.values[offered]), offered.index(options.index(chosen))


def fit_ranker(cases: Iterable[Case], *, hidden: tuple[int, ...], epochs: int, networks: int) -> Ranker:
    tables, answers = zip(*cases, strict=True)
    names = sorted(set(chain.from_iterable(table.names for table in tables)))
    columns = {name: i for i, name in enumerate(names)}
    inputs = [table.arranged(columns) for table in tables]
    sizes = (len(names), *hidden, 1)
    return Ranker(names, [_train(inputs, np.array(answers), sizes, epochs, seed) for seed in range(networks)])


def _train(
    inputs: list[Floats], answers: np.ndarray, sizes: tuple[int, ...], epochs: int, seed: int
) -> list[Layer]:
    """AdamW, with a rate that falls to zero."""
    random = np.random.default_rng(seed)
    layers: list[Layer] = [
        (random.standard_normal((width, out), np.float32) / np.float32(width**0.5), np.zeros(out, np.float32))
        for width, out in pairwise(sizes)
    ]
    parameters = list(chain.from_iterable(layers))
    means, squares = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    order = np.concatenate([random.permutation(len(inputs)) for _ in range(epochs)])
    batches = np.array_split(order, max(len(order) // BATCH, 1))
    for step, batch in enumerate(batches, 1):
        values = np.concatenate([inputs[i] for i in batch])
        values[:, random.random(sizes[0]) < DROPOUT] = 0
        gradients = _gradients(layers, values, np.array([len(inputs[i]) for i in batch]), answers[batch])
        rate = RATE * (1 - (step - 1) / len(batches))
        for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-6)
            parameter -= rate * (direction + DECAY * parameter)
    return layers


def _gradients(layers: list[Layer], values: Floats, counts: np.ndarray, answers: np.ndarray) -> list[Floats]:
    """`values` holds the options of several requests, `counts` rows each."""
    outputs = activations(layers, values)
    starts = np.cumsum(counts) - counts
    odds = np.exp(outputs[-1] - np.maximum.reduceat(outputs[-1], starts).repeat(counts, axis=0))
    error: Floats = np.divide(odds, np.add.reduceat(odds, starts).repeat(counts, axis=0), dtype=np.float32)
    error[starts + answers] -= 1
    error /= len(counts)
    gradients: list[Floats] = []
    for depth in reversed(range(len(layers))):
        gradients[:0] = [outputs[depth].T @ error, error.sum(axis=0)]
        if depth:
            error = (error @ layers[depth][0].T) * (outputs[depth] > 0)
    return gradients

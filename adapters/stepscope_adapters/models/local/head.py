"""This module defines the trained part: small networks that score options, stored as JSON."""

import json
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from stepscope.data import Json, to_json
from stepscope.errors import BadInput
from stepscope_adapters.models.local.encoder import DIMENSIONS, Floats

FORMAT = 2
"""Goes up when the file's layout, the encoder or a feature's meaning changes. A new feature needs no step."""

Layer = tuple[Floats, Floats]
"""Weights and biases."""


@dataclass(frozen=True)
class FeatureTable:
    """This holds the features of one question's options: a row per option, and a column per name."""

    names: tuple[str, ...]
    values: Floats

    @classmethod
    def of(cls, rows: list[dict[str, float]], shared: dict[str, float]) -> "FeatureTable":
        """`shared` holds for every row. A feature that a row leaves out is 0."""
        own = {name: i for i, name in enumerate(dict.fromkeys(chain.from_iterable(rows)))}
        values = np.zeros((len(rows), len(own) + len(shared)), np.float32)
        for target, row in zip(values, rows, strict=True):
            target[[own[name] for name in row]] = list(row.values())
        values[:, len(own) :] = list(shared.values())
        return cls((*own, *shared), values)

    def arranged(self, columns: dict[str, int]) -> Floats:
        """A column for each of `columns`. Other features are left out."""
        values = np.zeros((len(columns) + 1, len(self.values)), np.float32)
        values[[columns.get(name, -1) for name in self.names]] = self.values.T
        return np.ascontiguousarray(values[:-1].T)


def activations(layers: list[Layer], values: Floats) -> list[Floats]:
    """Return the input, then each layer's output. The last is one score per row."""
    outputs = [values]
    for depth, (weights, biases) in enumerate(layers, 1):
        output = outputs[-1] @ weights + biases
        outputs.append(output if depth == len(layers) else np.maximum(output, 0))
    return outputs


def softmax(scores: Floats) -> list[float]:
    odds = np.exp(scores.astype(float) - scores.max())
    return [float(share) for share in odds / odds.sum()]


class Ranker:
    """A ranker averages the scores of networks that were trained from different random starts."""

    def __init__(self, names: list[str], networks: list[list[Layer]]) -> None:
        self.columns = {name: i for i, name in enumerate(names)}
        self.networks = networks

    def scores(self, table: FeatureTable) -> Floats:
        values = table.arranged(self.columns)
        mean: Floats = np.mean([activations(layers, values)[-1][:, 0] for layers in self.networks], axis=0)
        return mean

    def dump(self) -> Json:
        networks = [[[*map(_rounded, layer)] for layer in layers] for layers in self.networks]
        return {"features": list(self.columns), "networks": networks}

    @classmethod
    def load(cls, data: Json) -> "Ranker":
        networks = []
        for layers in data["networks"]:
            sizes = [len(set(data["features"])), *(len(biases) for _, biases in layers[:-1]), 1]
            networks.append(
                [
                    (_numbers(weights, width, out), _numbers(biases, out))
                    for (weights, biases), (width, out) in zip(layers, pairwise(sizes), strict=True)
                ]
            )
        if not networks:
            raise ValueError("no network")
        return cls(data["features"], networks)


@dataclass(frozen=True)
class Head:
    """A head is the trained part of the local model, which ranks actions, texts and labels."""

    actions: Ranker
    texts: Ranker
    labels: dict[str, Floats] = field(default_factory=dict)
    """By option of a classify question: weights on the text's vector."""

    def dump(self) -> bytes:
        labels = {option: _rounded(weights) for option, weights in self.labels.items()}
        parts = {"actions": self.actions.dump(), "texts": self.texts.dump(), "labels": labels}
        return to_json({"format": FORMAT, **parts}) + b"\n"

    @classmethod
    def load(cls, content: bytes) -> "Head":
        """Raises `BadInput`."""
        try:
            data = json.loads(content)
            if {"actions", "texts"} <= data.keys() and data.get("format") != FORMAT:
                raise BadInput(
                    f"was made for other features (format {data.get('format', 0)}; this stepscope reads "
                    f"format {FORMAT}); run stepscope fit again"
                )
            labels = {option: _numbers(weights, DIMENSIONS + 1) for option, weights in data["labels"].items()}
            return cls(Ranker.load(data["actions"]), Ranker.load(data["texts"]), labels)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise BadInput("is not a model that stepscope fit wrote, or is damaged") from None

    def check_against(self, shipped: "Head") -> None:
        for own, known in ((self.actions, shipped.actions), (self.texts, shipped.texts)):
            if unknown := sorted(own.columns.keys() - known.columns.keys(), key=str):
                raise BadInput(
                    f"was made for other features, such as {unknown[0]!r}; run stepscope fit again"
                )


def _rounded(values: Floats) -> object:
    return values.astype(float).round(3).tolist()


def _numbers(values: object, *shape: int) -> Floats:
    array = np.array(values, np.float32)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"not {shape} numbers")
    return array

"""The trained part: small networks that score options from their features, stored as JSON."""

import json
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from stepscope.data import Json, to_json
from stepscope_adapters.local.encoder import Floats

Layer = tuple[Floats, Floats]
"""Weights and biases."""


@dataclass(frozen=True)
class Table:
    """The features of one question's options: a row per option, a column per name."""

    names: tuple[str, ...]
    values: Floats

    @classmethod
    def of(cls, rows: list[dict[str, float]], shared: dict[str, float]) -> "Table":
        """`shared` holds for every row. A feature that a row leaves out is 0."""
        own = {name: i for i, name in enumerate(dict.fromkeys(chain.from_iterable(rows)))}
        values = np.zeros((len(rows), len(own) + len(shared)), np.float32)
        for target, row in zip(values, rows, strict=True):
            target[[own[name] for name in row]] = list(row.values())
        values[:, len(own) :] = list(shared.values())
        return cls((*own, *shared), values)

    def arranged(self, columns: dict[str, int]) -> Floats:
        known = [i for i, name in enumerate(self.names) if name in columns]
        values = np.zeros((len(self.values), len(columns)), np.float32)
        values[:, [columns[self.names[i]] for i in known]] = self.values[:, known]
        return values


def activations(layers: list[Layer], values: Floats) -> list[Floats]:
    """The input, then each layer's output. The last is one score per row."""
    outputs = [values]
    for depth, (weights, biases) in enumerate(layers, 1):
        output = outputs[-1] @ weights + biases
        outputs.append(output if depth == len(layers) else np.maximum(output, 0))
    return outputs


def softmax(scores: Floats) -> list[float]:
    odds = np.exp(scores.astype(float) - scores.max())
    return [float(share) for share in odds / odds.sum()]


class Ranker:
    """Networks trained from different random starts, whose scores are averaged."""

    def __init__(self, names: list[str], networks: list[list[Layer]]) -> None:
        self.columns = {name: i for i, name in enumerate(names)}
        self.networks = networks

    def scores(self, table: Table) -> Floats:
        values = table.arranged(self.columns)
        mean: Floats = np.mean([activations(layers, values)[-1][:, 0] for layers in self.networks], axis=0)
        return mean

    def dump(self) -> Json:
        networks = [
            [[part.astype(float).round(3).tolist() for part in layer] for layer in layers]
            for layers in self.networks
        ]
        return {"features": list(self.columns), "networks": networks}

    @classmethod
    def load(cls, data: Json) -> "Ranker":
        networks = [
            [(np.array(weights, np.float32), np.array(biases, np.float32)) for weights, biases in layers]
            for layers in data["networks"]
        ]
        return cls(data["features"], networks)


@dataclass(frozen=True)
class Head:
    actions: Ranker
    texts: Ranker

    def save(self, path: Path) -> None:
        path.write_bytes(to_json({"actions": self.actions.dump(), "texts": self.texts.dump()}) + b"\n")

    @classmethod
    def load(cls, path: Path) -> "Head":
        data = json.loads(path.read_bytes())
        return cls(Ranker.load(data["actions"]), Ranker.load(data["texts"]))

"""The `keywords` baseline: logistic regression on the TF-IDF weights of single words.

It gives the probabilities of this scikit-learn pipeline, and needs only NumPy:
`TfidfVectorizer(token_pattern=TOKEN, sublinear_tf=True, max_features=MAX_WORDS)`, and then
`LogisticRegression(C=10, class_weight="balanced", max_iter=1000)`.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from stepscope.kinds.classify.items import Item
from stepscope.kinds.classify.lbfgs import minimise

TOKEN = r"\w+|[^\w\s]"
MAX_WORDS = 50_000
_INVERSE_PENALTY = 10


class KeywordClassifier:
    """`KeywordClassifier` is trained on the examples when it is made. Every label weighs the same."""

    def __init__(self, examples: Sequence[Item]) -> None:
        texts = [_word_counts(item.text) for item in examples]
        totals = Counter[str]()
        for counts in texts:
            totals.update(counts)
        words = sorted(sorted(totals, key=lambda word: (-totals[word], word))[:MAX_WORDS])
        self._columns = {word: column for column, word in enumerate(words)}
        holding = Counter(word for counts in texts for word in counts)
        self._rarity = np.log((1 + len(texts)) / np.array([1 + holding[word] for word in words])) + 1
        self._labels = sorted({item.label for item in examples})
        numbers = {label: number for number, label in enumerate(self._labels)}
        self._weights = self._fitted(self._features(texts), np.array([numbers[i.label] for i in examples]))

    def probabilities(self, texts: Sequence[str]) -> list[dict[str, float]]:
        features = self._features([_word_counts(text) for text in texts])
        rows = np.exp(_log_probabilities(features, self._weights, len(self._labels))).T.tolist()
        return [dict(zip(self._labels, row, strict=True)) for row in rows]

    def _features(self, texts: Sequence[Counter[str]]) -> "_SparseMatrix":
        """One row of length 1 for each text, and then a column of ones for the intercept."""
        cells = [
            (row, self._columns[word], count)
            for row, counts in enumerate(texts)
            for word, count in counts.items()
            if word in self._columns
        ]
        rows, columns, times = np.array(cells, np.intp).reshape(-1, 3).T
        values = (1 + np.log(times)) * self._rarity[columns]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        height, last = len(texts), len(self._columns)
        return _SparseMatrix(
            np.append(rows, np.arange(height)),
            np.append(columns, np.full(height, last)),
            np.append(values, np.ones(height)),
            (height, last + 1),
        )

    def _fitted(self, features: "_SparseMatrix", truth: np.ndarray) -> np.ndarray:
        (height, width), labels = features.shape, len(self._labels)
        shape = (1 if labels == 2 else labels, width)
        share = 1 / (labels * np.bincount(truth)[truth])
        penalty = np.append(np.full(width - 1, 1 / (_INVERSE_PENALTY * height)), 0)  # The intercept is free.
        right, by_word = (truth, np.arange(height)), features.transposed()

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(shape)
            logs, pull = _log_probabilities(features, weights, labels), penalty * weights
            errors = np.exp(logs)
            errors[right] -= 1
            gradient = by_word.times(errors[-shape[0] :] * share) + pull
            return -logs[right] @ share + pull.ravel() @ flat / 2, gradient.ravel()

        start, least = np.zeros(shape).ravel(), float(64 * np.finfo(float).eps)
        return minimise(loss, start, min_gradient=1e-4, min_gain=least, max_iterations=1000).reshape(shape)


class _SparseMatrix:
    """A matrix that is kept as the row, column and value of each cell that is not zero."""

    def __init__(
        self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]
    ) -> None:
        self._rows, self._columns, self._values, self.shape = rows, columns, values, shape

    def transposed(self) -> "_SparseMatrix":
        return _SparseMatrix(self._columns, self._rows, self._values, (self.shape[1], self.shape[0]))

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Its product with each row of `vectors`."""
        products = (self._values * vector[self._columns] for vector in vectors)
        return np.array([np.bincount(self._rows, cells, self.shape[0]) for cells in products])


def _word_counts(text: str) -> Counter[str]:
    return Counter(re.findall(TOKEN, text.lower()))


def _log_probabilities(features: _SparseMatrix, weights: np.ndarray, labels: int) -> np.ndarray:
    """By label and then by text. Of two labels only the second has weights, and the first scores zero."""
    scores = np.zeros((labels, features.shape[0]))
    scores[-len(weights) :] = features.times(weights)
    scores -= scores.max(axis=0)
    scores -= np.log(np.exp(scores).sum(axis=0))
    return scores

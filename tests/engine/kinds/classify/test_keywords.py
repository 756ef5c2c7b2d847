"""The keywords baseline against scikit-learn."""

import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from stepscope.kinds.classify import items, keywords
from stepscope.kinds.classify.items import Item
from stepscope.kinds.classify.keywords import KeywordClassifier
from stepscope_adapters.suites import bundled


def assert_as_scikit_learn(examples, texts):
    theirs = make_pipeline(
        TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", sublinear_tf=True, max_features=keywords.MAX_WORDS),
        LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
    ).fit([item.text for item in examples], [item.label for item in examples])
    ours = KeywordClassifier(examples).probabilities(texts)
    assert list(ours[0]) == list(theirs.classes_)
    assert np.array([list(row.values()) for row in ours]) == pytest.approx(
        theirs.predict_proba(texts), abs=1e-9
    )


@pytest.mark.parametrize("number", [0, 1])
def test_the_tickets_get_the_same_probabilities(number):
    suite = bundled.tickets()
    task = suite.data["tasks"][number]
    examples, asked = (
        items.read(suite.folder / task[key], list(task["options"])) for key in ("train", "items")
    )
    assert_as_scikit_learn(examples, [item.text for item in asked])


@pytest.mark.parametrize(("labels", "count"), [(2, 2), (2, 300), (3, 7), (5, 400), (30, 600)])
def test_uneven_and_noisy_labels_get_the_same_probabilities(labels, count):
    rng = random.Random(count)

    def item(label):
        words = [
            f"Wört{rng.randrange(200) if rng.random() < 0.7 else label}" for _ in range(rng.randint(1, 12))
        ]
        return Item(" ".join(words) + rng.choice(["", "?", "!!"]), f"label {label}")

    drawn = [*range(labels), *rng.choices(range(labels), range(1, labels + 1), k=count - labels)]
    examples = [item(label) for label in drawn]
    assert_as_scikit_learn(examples, [item(label).text for label in drawn] + ["unheard of", ""])


def test_only_the_most_frequent_words_are_kept(monkeypatch):
    monkeypatch.setattr(keywords, "MAX_WORDS", 2)
    examples = [Item("pay pay pay rare", "billing"), Item("crash crash odd", "bug")]
    assert_as_scikit_learn(examples, ["rare", "odd", "pay crash"])

"""What a model has to beat: the most common label, and keywords. scikit-learn is imported late."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from stepscope.kinds.classify.items import Item
from stepscope.kinds.classify.task import ClassifyTask
from stepscope.models.services import Services

MAJORITY, KEYWORDS = "majority", "keywords"


class KeywordClassifier:
    """Logistic regression on the TF-IDF weights of single words, with every label weighted alike."""

    def __init__(self, examples: Sequence[Item]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        self._pipeline = make_pipeline(
            TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", sublinear_tf=True, max_features=50_000),
            LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
        ).fit([item.text for item in examples], [item.label for item in examples])

    def probabilities(self, texts: Sequence[str]) -> list[dict[str, float]]:
        labels = self._pipeline.classes_.tolist()
        return [dict(zip(labels, row, strict=True)) for row in self._pipeline.predict_proba(texts).tolist()]


class Baselines:
    def __init__(self, task: ClassifyTask) -> None:
        examples, items = task.read_train(), task.read_items()
        self.majority = Counter(item.label for item in examples or items).most_common(1)[0][0]
        self.keywords = KeywordClassifier(examples) if examples else None
        self.answers = [{MAJORITY: self.majority} for _ in items]
        """For each item, by baseline."""
        if self.keywords:
            scored = self.keywords.probabilities([item.text for item in items])
            for answers, scores in zip(self.answers, scored, strict=True):
                answers[KEYWORDS] = max(scores, key=scores.__getitem__)

    @classmethod
    async def of(cls, task: ClassifyTask, services: Services) -> "Baselines":
        """Trained once for all attempts at the task."""

        @asynccontextmanager
        async def trained() -> AsyncIterator[Baselines]:
            yield await asyncio.to_thread(cls, task)

        return await services.shared(("baselines", task.id, *task.files()), trained)

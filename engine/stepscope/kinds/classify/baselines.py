"""Trains the two baselines that a model has to beat: the most common label, and keywords."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stepscope.kinds.classify.task import ClassifyTask
from stepscope.models.services import Services

MAJORITY, KEYWORDS = "majority", "keywords"


class Baselines:
    """These are the two trained baselines of one task, and their answers to its items."""

    def __init__(self, task: ClassifyTask) -> None:
        from stepscope.kinds.classify.keywords import KeywordClassifier  # NumPy is slow to import.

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
        """Return the task's baselines, which are trained once for all of its attempts."""

        @asynccontextmanager
        async def trained() -> AsyncIterator[Baselines]:
            yield await asyncio.to_thread(cls, task)

        return await services.shared(("baselines", task.id, *task.files()), trained)

"""This module defines the answer sheet, which is the evidence that is graded and that reports read."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from stepscope.data import Data, sha256
from stepscope.errors import Fault
from stepscope.kinds.classify.items import Item


@dataclass(frozen=True, slots=True)
class Truth:
    """`Truth` is an item's right label and group, with a hash in place of its text."""

    text_hash: str
    label: str
    group: str | None = None

    @classmethod
    def of(cls, item: Item) -> "Truth":
        return cls(sha256(item.text.encode())[:16], item.label, item.group)


KEY = TypeAdapter(list[Truth])


@dataclass(frozen=True, slots=True)
class Mark:
    """A mark holds one item's right label, beside the answers of the model and of the baselines."""

    truth: Truth
    chosen: str | None = None
    """None if it was refused."""
    probabilities: dict[str, float] | None = None
    baselines: dict[str, str] = field(default_factory=dict)
    """What each baseline answers."""

    @property
    def right(self) -> bool:
        return self.chosen == self.truth.label


class AnswerSheet(Data):
    """`AnswerSheet` holds the marks of all of an attempt's items, in their order."""

    labels: list[str]
    marks: list[Mark]

    def of_baseline(self, name: str) -> "AnswerSheet":
        return AnswerSheet(labels=self.labels, marks=[Mark(m.truth, m.baselines[name]) for m in self.marks])

    def against(self, key: Sequence[Truth]) -> "AnswerSheet":
        """Match the same answers to items that may have been relabelled, regrouped, moved or removed
        since.
        """
        given: dict[str, deque[Mark]] = defaultdict(deque)
        for mark in self.marks:
            given[mark.truth.text_hash].append(mark)
        marks = []
        for number, truth in enumerate(key, 1):
            if not given[truth.text_hash]:
                raise Fault(
                    f"item {number} is new or has another text, so it has no answer; run the task again"
                )
            if truth.label not in self.labels:
                raise Fault(
                    f"item {number} has the label {truth.label!r}, which was not offered; run it again"
                )
            marks.append(replace(given[truth.text_hash].popleft(), truth=truth))
        return AnswerSheet(labels=self.labels, marks=marks)

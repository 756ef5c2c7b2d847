"""This module keeps labels, which are words that a person or a model puts on attempts and steps."""

import re
from collections import defaultdict
from typing import NamedTuple

from stepscope.errors import BadInput
from stepscope.store.reader import StoreReader

PERSON = "person"
_MAX_LENGTH = 60
_OF_RUN = "CROSS JOIN attempts ON id = attempt_id WHERE run_id = ?"


class Label(NamedTuple):
    """`Label` is one row of the `labels` table. Without a step it is about the whole attempt."""

    attempt_id: str
    label: str
    by: str = PERSON
    step: int | None = None

    @property
    def shown(self) -> str:
        """A model's label always says that it is one."""
        return self.label if self.by == PERSON else f"{self.label} (model-labelled by {self.by})"


class LabelAnswer(NamedTuple):
    """`LabelAnswer` is a model's yes or no to a question about one attempt."""

    attempt_id: str
    label: str
    by: str
    question: str
    answer: bool
    step: int | None
    cost_usd: float | None


def checked(word: str) -> str:
    """Return the word as it is stored. It has no case and no spaces, since filters have none."""
    word = word.strip().lower()
    if not (word.isprintable() and re.fullmatch(rf"\S{{1,{_MAX_LENGTH}}}", word)):
        raise BadInput(
            f"a label is one word of up to {_MAX_LENGTH} characters, such as gave-up: {word[:80]!r}"
        )
    return word


def add(store: StoreReader, label: Label) -> None:
    store.db.execute("INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?)", label)


def remove(store: StoreReader, label: Label) -> bool:
    """Say whether there was such a label."""
    sql = 'DELETE FROM labels WHERE attempt_id = ? AND label = ? AND "by" = ? AND step IS ?'
    return bool(store.db.execute(sql, label).rowcount)


def of_run(store: StoreReader, run_id: str) -> dict[str, list[Label]]:
    """Return the labels by attempt."""
    found = defaultdict(list)
    for row in store.db.execute(f"SELECT labels.* FROM labels {_OF_RUN} ORDER BY labels.rowid", [run_id]):
        found[row[0]].append(Label(*row))
    return dict(found)


def add_answer(store: StoreReader, given: LabelAnswer) -> None:
    """Store an answer, and for a yes its label."""
    store.db.execute("BEGIN IMMEDIATE")
    with store.db:
        sql = "INSERT OR IGNORE INTO label_answers VALUES (?, ?, ?, ?, ?, ?, ?)"
        if store.db.execute(sql, given).rowcount and given.answer:
            add(store, Label(given.attempt_id, given.label, given.by, given.step))


def answers(store: StoreReader, run_id: str) -> list[LabelAnswer]:
    rows = store.db.execute(f"SELECT label_answers.* FROM label_answers {_OF_RUN}", [run_id])
    return [LabelAnswer(*row)._replace(answer=bool(row[4])) for row in rows]

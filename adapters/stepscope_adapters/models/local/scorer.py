"""This module turns a request into probabilities: one score per action, shared out among the questions."""

from functools import lru_cache

import numpy as np

from stepscope.data import Json
from stepscope.kinds.browser.page import BASIC_OPERATIONS, Operation
from stepscope.kinds.browser.questions import target_question
from stepscope.models.base import Answer, Question
from stepscope_adapters.models.local import features, labels
from stepscope_adapters.models.local.encoder import Encoder
from stepscope_adapters.models.local.features import ActionOption
from stepscope_adapters.models.local.goal import Goal
from stepscope_adapters.models.local.goal_spans import Spans
from stepscope_adapters.models.local.head import FeatureTable, Head, Ranker, softmax
from stepscope_adapters.models.local.progress_features import GoalProgress

_STEP_QUESTIONS = {"operation", *map(target_question, Operation)}
_MORE_OPERATIONS = set(Operation) - set(BASIC_OPERATIONS)
_UNTRAINED_SCORE = -1000.0
"""The head knows only the basic operations, so it gives the others no chance."""


def is_about_step(name: str, instructions: Json, state: Json) -> bool:
    return name in _STEP_QUESTIONS and "goal" in instructions and "elements" in state


def _untrained(name: str, question: Question) -> list[str]:
    if name in map(target_question, _MORE_OPERATIONS):
        return list(question.options)
    return [option for option in question.options if option in _MORE_OPERATIONS]


class Reader:
    """A reader turns requests into features, for training and for use alike."""

    def __init__(self, encoder: Encoder) -> None:
        self._spans = lru_cache(64)(lambda goal: Spans(Goal(goal, encoder)))

    def texts(self, request: Json) -> tuple[list[str], FeatureTable]:
        """The spans of a text helper's request. The table has one more row, for none of them."""
        spans = self._spans(request["goal"])
        page_text, history = request.get("page", {}).get("text", ""), request.get("recent_actions", [])
        return spans.table(request["field"], page_text, history)

    def best_text(self, request: Json, ranker: Ranker) -> tuple[str, float]:
        """The likeliest span, and the probability that the field is meant to get any."""
        texts, table = self.texts(request)
        scores = ranker.scores(table)
        return (texts[int(scores[:-1].argmax())] if texts else ""), 1 - softmax(scores)[-1]

    def actions(self, goal: str, state: Json, texts: Ranker) -> tuple[list[ActionOption], FeatureTable]:
        # OpenBLAS now and then raises this flag on a thin matrix whose product is right.
        with np.errstate(invalid="ignore"):
            return features.options(
                GoalProgress(self._spans(goal).goal, state),
                lambda field: self.best_text({**state, "goal": goal, "field": field}, texts),
            )


class Scorer:
    """A scorer answers requests with one encoder and one head. Only one thread at a time may use it."""

    def __init__(self, encoder: Encoder, head: Head) -> None:
        self._encoder = encoder
        self._reader = Reader(encoder)
        self._head = head

    def decide(self, state: Json, questions: dict[str, Question]) -> dict[str, Answer]:
        """A question with no options is left out."""
        steps = [q for name, q in questions.items() if is_about_step(name, q.instructions, state)]
        scores = self._step_scores(steps[0].instructions["goal"], state) if steps else {}
        answers = {}
        for name, question in questions.items():
            known = scores.get(name, {})
            if not is_about_step(name, question.instructions, state):
                known = self._label_scores(state, question.options)
            else:
                known = dict.fromkeys(_untrained(name, question), _UNTRAINED_SCORE) | known
            if question.options and known.keys() >= question.options.keys():
                shares = softmax(np.array([known[option] for option in question.options], np.float32))
                probabilities = dict(zip(question.options, shares, strict=True))
                answers[name] = Answer(max(probabilities, key=probabilities.__getitem__), probabilities)
        return answers

    def _label_scores(self, state: Json, options: dict[str, str]) -> dict[str, float]:
        text = labels.text_vector(state, self._encoder)
        scores = labels.scores(text, labels.meanings(options), self._encoder, self._head.labels)
        return dict(zip(options, scores, strict=True))

    def _step_scores(self, goal: str, state: Json) -> dict[str | None, dict[str, float]]:
        options, table = self._reader.actions(goal, state, self._head.texts)
        # An operation's odds are the sum of its targets' odds.
        scores: dict[str | None, dict[str, float]] = {"operation": {}}
        for (operation, target), score in zip(options, self._head.actions.scores(table), strict=True):
            so_far = scores["operation"].get(operation, -np.inf)
            scores["operation"][operation] = np.logaddexp(so_far, score)
            if target is not None:
                scores.setdefault(target_question(Operation(operation)), {})[target] = score
        return scores

    def write(self, request: Json) -> str:
        """Return the text to type, which is empty if the goal has no span at all."""
        return self._reader.best_text(request, self._head.texts)[0]

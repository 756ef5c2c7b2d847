"""This module writes requests and replies in the System One shape, for the store and the trainer."""

from stepscope.data import Json
from stepscope.models.base import Answer, Question, as_choice


def request(state: Json, questions: dict[str, Question]) -> Json:
    asked = {name: as_choice(question) for name, question in questions.items()}
    return {"model": "local", "state": state, "questions": asked}


def reply(answers: dict[str, Answer]) -> Json:
    given = {
        name: {"type": "choice", "choice": answer.choice, "probabilities": answer.probabilities}
        for name, answer in answers.items()
    }
    return {"model": "local", "answers": given}

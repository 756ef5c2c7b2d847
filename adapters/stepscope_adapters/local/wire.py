"""Requests and replies in the System One shape, as the store keeps them and the trainer reads them."""

from stepscope.data import Json
from stepscope.model import Answer, Question


def request(state: Json, questions: dict[str, Question]) -> Json:
    asked = {
        name: {"type": "choice", "instructions": question.instructions, "criteria": question.options}
        for name, question in questions.items()
    }
    return {"model": "local", "state": state, "questions": asked}


def reply(answers: dict[str, Answer]) -> Json:
    given = {
        name: {"type": "choice", "choice": answer.choice, "probabilities": answer.probabilities}
        for name, answer in answers.items()
    }
    return {"model": "local", "answers": given}

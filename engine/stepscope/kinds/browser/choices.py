"""Turns a chosen option into a decision for the log, and a decision into an action."""

from stepscope.data import Json
from stepscope.kinds.browser.page import Action, Operation, Page
from stepscope.kinds.browser.questions import (
    element_of,
    needs_text,
    position_of,
    target_label,
    target_question,
)
from stepscope.log import events as ev
from stepscope.masking import credentials
from stepscope.models.base import Answer, Question

TARGET_QUESTIONS = {operation.value: name for operation in Operation if (name := target_question(operation))}
"""The question that follows each operation that needs a target."""


def is_offered(asked: dict[str, Question], choice: ev.Choice) -> bool:
    if choice.operation not in asked["operation"].options:
        return False
    question = target_question(Operation(choice.operation))
    return choice.target_key in asked[question].options if question else choice.target_key is None


def chosen(page: Page, choice: ev.Choice) -> ev.Decided:
    """Turn a person's choice into a decision."""
    return ev.Decided(**_aimed(page, choice.operation, choice.target_key, choice.text), by="person")


def answered(page: Page, answers: dict[str, Answer]) -> ev.Decided:
    """Turn a model's answers into a decision."""
    operation = answers["operation"]
    question = TARGET_QUESTIONS.get(operation.choice)
    targets = {name: answer.probabilities for name, answer in answers.items() if name != "operation"}
    return ev.Decided(
        **_aimed(page, operation.choice, answers[question].choice if question else None),
        probabilities=operation.probabilities,
        target_probabilities={name: given for name, given in targets.items() if given},
    )


def _aimed(page: Page, operation: str, key: str | None, text: str | None = None) -> Json:
    if key is None:
        return {"operation": operation, "text": text if operation == Operation.DONE else None}
    aimed: Json = {"operation": operation, "target": target_label(page, operation, key), "target_key": key}
    if operation == Operation.TYPE_TEXT and (field := element_of(page, key)):
        aimed["secret"] = field.input_type == "password" or credentials.is_password_label(field.label)
    return aimed | ({"text": text} if needs_text(operation, key) else {})


def action(page: Page, decided: ev.Decided) -> Action:
    operation = Operation(decided.operation)
    if decided.target_key is None:
        return Action(operation=operation)
    key, element = decided.target_key, element_of(page, decided.target_key)
    text = key if operation is Operation.PRESS_KEY and not needs_text(operation, key) else decided.text
    index = element.index if element else None
    return Action(operation=operation, element=index, option=position_of(key), text=text)


def history_entry(page: Page, decided: ev.Decided) -> Json:
    entry: Json = {"action": decided.target, "kind": decided.operation.lower(), "text": decided.text}
    if (element := element_of(page, decided.target_key)) and element.context:
        entry["context"] = element.context
    return entry

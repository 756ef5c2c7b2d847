"""From a chosen option to a decision on the record, and from that to an action."""

from stepscope import events as ev
from stepscope.browser.page import Action, Operation, Page
from stepscope.browser.questions import label, locate, target_question
from stepscope.data import Json
from stepscope.model import Answer, Question


def target_needed(answers: dict[str, Answer]) -> str | None:
    return target_question(Operation(answers["operation"].choice))


def is_offered(asked: dict[str, Question], choice: ev.Choice) -> bool:
    if choice.operation not in asked["operation"].options:
        return False
    question = target_question(Operation(choice.operation))
    return choice.target_key in asked[question].options if question else choice.target_key is None


def chosen(page: Page, choice: ev.Choice) -> ev.Decided:
    """A person's decision."""
    decided = ev.Decided(operation=choice.operation, by="person")
    if choice.target_key is None:
        return decided
    element, entry = locate(page, choice.target_key)
    typing = choice.operation == Operation.TYPE_TEXT
    target = {"target": label(element, entry), "target_key": choice.target_key}
    text = {"text": choice.text, "secret": element.input_type == "password"} if typing else {}
    return decided.model_copy(update=target | text)


def answered(page: Page, answers: dict[str, Answer]) -> ev.Decided:
    """A model's decision."""
    operation, question = answers["operation"], target_needed(answers)
    choice = ev.Choice(operation=operation.choice, target_key=answers[question].choice if question else None)
    targets = {name: answer.probabilities for name, answer in answers.items() if name != "operation"}
    return chosen(page, choice).model_copy(
        update={
            "by": "model",
            "probabilities": operation.probabilities,
            "target_probabilities": {name: given for name, given in targets.items() if given},
        }
    )


def action(page: Page, decided: ev.Decided) -> Action:
    operation = Operation(decided.operation)
    if decided.target_key is None:
        return Action(operation=operation)
    element, entry = locate(page, decided.target_key)
    return Action(operation=operation, element=element.index, option=entry, text=decided.text)


def history_entry(page: Page, decided: ev.Decided) -> Json:
    entry: Json = {"action": decided.target, "kind": decided.operation.lower(), "text": decided.text}
    if decided.target_key and (context := locate(page, decided.target_key)[0].context):
        entry["context"] = context
    return entry

"""Turns a scripted teacher's actions into examples."""

from dataclasses import dataclass, field

from stepscope.data import Json
from stepscope.kinds.browser import questions
from stepscope.kinds.browser.page import Action, Element, Page
from stepscope_adapters.models.local import requests
from stepscope_adapters.models.local.train.examples import Example


@dataclass
class Lesson:
    """A lesson collects the examples of one episode."""

    goal: str
    examples: list[Example] = field(default_factory=list)
    history: list[Json] = field(default_factory=list)

    def teach(self, page: Page, action: Action) -> None:
        request = requests.request(questions.state(page, self.history), questions.questions(self.goal, page))
        answer = {"operation": action.operation.value}
        if name := questions.target_question(action.operation):
            answer[name] = f"{action.element}:{action.option}" if action.option else str(action.element)
        self.examples.append(Example(request, answer))

    def teach_text(self, page: Page, element: Element, text: str | None) -> None:
        request = questions.helper_request(self.goal, element, page, self.history)
        self.examples.append(Example(request, {"text": text}))
        if text and any(action["text"] for action in self.history):
            # Teachers fill fields from the top, but the model whose helper this is may start anywhere.
            self.examples.append(Example({**request, "recent_actions": []}, {"text": text}))

    def did(self, page: Page, action: Action, changed: bool) -> None:
        entry = {
            "action": None,
            "kind": action.operation.lower(),
            "text": action.text,
            "page_changed": changed,
        }
        if action.element:
            element, _ = questions.locate(page, str(action.element))
            entry["action"] = questions.label(element, action.option)
            if element.context:
                entry["context"] = element.context
        self.history.append(entry)

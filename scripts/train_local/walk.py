"""This module walks a teacher through a made-up site. It slips now and then, so recovery is taught too."""

from collections.abc import Callable

from stepscope.kinds.browser.page import Action, Operation
from train_local.lesson import Lesson
from train_local.screens import Node, TextScreen, Viewport
from train_local.site import MadeUpSite

SLIP = 0.08
"""How often a wrong action comes before the right one. It enters the history, never the examples."""
TEXT_EXAMPLES = 0.12
"""How often a field that is merely in view becomes an example for field text."""


class Walk:
    def __init__(self, site: MadeUpSite, start: TextScreen, goal: str, texts: dict[Node, str]) -> None:
        self.site, self.rng = site, site.rng
        self.window = Viewport(
            start, self.rng.randint(9, 20), sticky=self.rng.chance(0.3), stacked=self.rng.chance(0.5)
        )
        self.lesson = Lesson(goal)
        self.texts = texts
        """What the goal wants in each field."""

    def click(
        self, node: Node, to: TextScreen | None = None, effect: Callable[[], None] | None = None
    ) -> None:
        def result() -> None:
            self.window.focused = None
            if node.checked is not None:
                self._tick(node)
            if effect:
                effect()
            if to:
                self.window.go(to)

        self._reach(node)
        self._do(Operation.CLICK, result, node)

    def type(self, node: Node, text: str) -> None:
        self.texts[node] = text
        self._reach(node)
        self._type(node, text)

    def select(self, node: Node, entry: str) -> None:
        self._reach(node)
        if self.rng.chance(SLIP) and (wrong := self.rng.choice(node.options or [])) not in (
            entry,
            node.value,
        ):
            self._do(Operation.SELECT, lambda: setattr(node, "value", wrong), node, entry=wrong, right=False)
        self._do(Operation.SELECT, lambda: setattr(node, "value", entry), node, entry=entry)

    def enter(self, effect: Callable[[], None]) -> None:
        self._do(Operation.PRESS_ENTER, effect)

    def wait(self, until: TextScreen) -> None:
        self._do(Operation.WAIT, lambda: setattr(self.window, "screen", until))

    def scan(self) -> None:
        """Look through the rest of the screen."""
        while not self.window.at_bottom:
            self._scroll(1)

    def end(self, operation: Operation = Operation.DONE) -> None:
        self._do(operation, lambda: None)
        if operation is Operation.DONE and not self.window.at_bottom and self.rng.chance(SLIP):
            self._scroll(1, right=False)
            self._do(operation, lambda: None)

    def _reach(self, node: Node) -> None:
        if self.rng.chance(SLIP):
            self._slip(node)
        window = self.window
        line = window.screen.line_of(node)
        assert line is not None, f"{node.label} is not on {window.screen.title}"
        while node not in window.nodes():
            self._scroll(1 if line > window.top else -1)

    def _slip(self, intended: Node) -> None:
        window = self.window
        after = window.nodes()[window.nodes().index(intended) :] if intended in window.nodes() else []
        sender = next((node for node in after if node.role == "button"), None)
        if sender and intended.role not in ("link", "button") and self.rng.chance(0.4):
            self._do(Operation.CLICK, lambda: None, sender, right=False)  # too early, so nothing happens
            return
        wrong = self.rng.choice(window.nodes() or [intended])
        if wrong.label == intended.label or wrong.label.lower() in self.lesson.goal.lower():
            return
        if wrong.role == "checkbox" and not wrong.checked and intended.role != "checkbox":
            self._do(Operation.CLICK, lambda: self._tick(wrong), wrong, right=False)
            self._do(Operation.CLICK, lambda: self._tick(wrong), wrong)
        elif wrong.role == "link":
            astray = self.site.article(wrong.label)
            self._do(Operation.CLICK, lambda: window.go(astray), wrong, right=False)
            if intended not in window.nodes():
                self._do(Operation.BACK, window.back)
        elif wrong.role == "button" and self.rng.chance(0.5):
            self._do(Operation.CLICK, lambda: None, wrong, right=False)
        elif self.rng.chance(0.2):
            blocked = {
                "action": None,
                "kind": "done",
                "text": None,
                "page_changed": False,
                "refused": "Not yet.",
            }
            self.lesson.history.append(blocked)
        elif not window.at_bottom and intended in window.nodes():
            self._scroll(1, right=False)

    def _tick(self, node: Node) -> None:
        if node.role == "radio":
            for other in self.window.nodes():
                other.checked = False if other.role == "radio" else other.checked
        node.checked = not node.checked

    def _type(self, node: Node, text: str) -> None:
        def result() -> None:
            node.value = "•" * len(text) if node.input_type == "password" else text
            self.window.focused = node

        self._do(Operation.TYPE_TEXT, result, node, text=text)

    def _scroll(self, direction: int, right: bool = True) -> None:
        operation = Operation.SCROLL_DOWN if direction > 0 else Operation.SCROLL_UP
        self._do(operation, lambda: self.window.scroll(direction), right=right)

    def _do(
        self,
        operation: Operation,
        result: Callable[[], None],
        node: Node | None = None,
        *,
        entry: str | None = None,
        text: str | None = None,
        right: bool = True,
    ) -> None:
        page, nodes = self.window.page(), self.window.nodes()
        action = Action(
            operation=operation,
            element=nodes.index(node) + 1 if node else None,
            option=node.options.index(entry) + 1 if node and node.options and entry else None,
            text=text,
        )
        if right:
            self.lesson.teach(page, action)
        for other, element in zip(nodes, page.elements, strict=True):
            if other.operation is Operation.TYPE_TEXT and (other is node or self.rng.chance(TEXT_EXAMPLES)):
                self.lesson.teach_text(page, element, self.texts.get(other))
        result()
        if operation is not Operation.DONE:
            self.lesson.did(page, action, self.window.page() != page)

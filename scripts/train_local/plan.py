"""This module holds a goal under construction: its clauses, and the teacher's moves."""

from collections.abc import Callable

from stepscope.kinds.browser.page import Operation
from stepscope_adapters.models.local.train.examples import Example
from train_local.screens import Node, TextScreen
from train_local.site import CatalogueItem, MadeUpSite
from train_local.walk import Walk
from train_local.wording import WORDING, Rng


class GoalPlan:
    def __init__(self, rng: Rng) -> None:
        self.rng = rng
        self.site = MadeUpSite(rng)
        self.start = self.home([])
        self.texts: dict[Node, str] = {}
        self.ending = Operation.DONE
        self._clauses: list[str] = []
        self._mentioned = ""
        self._needed: list[Node | None] = []
        self._moves: list[Callable[[Walk], None]] = []
        self._quotes = rng.choice(('"{}"', '"{}"', '"{}"', "'{}'", "“{}”"))
        self._quotes_texts = rng.chance(0.5)
        self._lower_case = rng.chance(0.25)

    def home(self, featured: list[CatalogueItem], without: str | None = None) -> TextScreen:
        """A home page with `featured` among other items, none of them of the category `without`."""
        stock = [item for name, items in self.site.items.items() if name != without for item in items]
        others = self.rng.sample(stock, min(len(stock), self.rng.randint(0, 3 if self.site.sparse else 12)))
        items = [item for item in others if item not in featured]
        places = sorted(self.rng.randint(0, len(items)) for _ in featured)
        for moved, (place, item) in enumerate(zip(places, featured, strict=True)):
            items.insert(place + moved, item)
        return self.site.home(items, [])

    def spelling(self, name: str) -> str:
        return name.lower() if self._lower_case else name

    def mention(self, name: str) -> str:
        """How the goal writes something that is on the page."""
        self._mentioned = self.spelling(name)
        return self._quotes.format(self.spelling(name)) if self.rng.chance(0.2) else self.spelling(name)

    def quote(self, text: str, always: bool = False) -> str:
        """How the goal writes something that is to be typed."""
        return self._quotes.format(text) if always or self._quotes_texts != self.rng.chance(0.1) else text

    def ask(self, *clauses: str) -> None:
        self._clauses += clauses

    def then(self, move: Callable[[Walk], None]) -> None:
        self._moves.append(move)

    def click(
        self, node: Node, to: TextScreen | None = None, effect: Callable[[], None] | None = None
    ) -> None:
        self._needed.append(node)
        self.then(lambda walk: walk.click(node, to, effect))

    def before(self, screen: TextScreen, clause: str | None, prelude: Callable[[TextScreen], None]) -> None:
        """Start on `screen` instead, from where `prelude` leads to the start so far."""
        later, self._moves, start, self.start = self._moves, [], self.start, screen
        prelude(start)
        self._moves += later
        self._clauses[:0] = [clause] if clause else []

    def type(self, node: Node, text: str) -> None:
        self.texts.setdefault(node, text)
        self._needed.append(node)
        self.then(lambda walk: walk.type(node, text))

    def submit(self, button: Node | None, to: TextScreen, enter: bool = False) -> None:
        self._needed.append(button)
        slow = self.rng.chance(0.04)
        first = TextScreen(to.path, to.title, [self.site.header, [Node("text", "Loading…")]]) if slow else to
        self.then(
            lambda walk: (
                walk.enter(lambda: walk.window.go(first))
                if enter or not button
                else walk.click(button, first)
            )
        )
        if slow:
            self.then(lambda walk: walk.wait(to))

    def _cover_with_banner(self) -> None:
        rng, start, banner = self.rng, self.start, self.rng.choice(WORDING["banners"])
        answers = [Node("button", rng.say(banner[answer])) for answer in ("usual", "other")]
        shown = answers[:: rng.choice((1, -1))] if rng.chance(0.8) else answers[:1]
        self.start = TextScreen(start.path, start.title, [[Node("text", rng.say(banner["text"]))], shown])
        answer = answers[0]
        if rng.chance(0.5):
            other = "asks_other" in banner and len(shown) > 1 and rng.chance(0.5)
            self._clauses.insert(0, rng.say(banner["asks_other" if other else "asks"]))
            answer = answers[other]
        self._moves.insert(
            0, lambda walk: walk.click(answer, effect=lambda: setattr(walk.window, "screen", start))
        )

    def walk(self) -> list[Example]:
        rng = self.rng
        if self.site.sparse:
            for line in (self.site.header, self.site.footer):
                line[:] = [n for n in line if n in self._needed or n.expanded is not None or rng.chance(0.1)]
        if rng.chance(0.06):
            self._cover_with_banner()
        goal = self._clauses[0]
        for clause in self._clauses[1:]:
            goal += rng.goal("then") + clause
        goal = rng.padded(goal, self._mentioned)
        walk = Walk(self.site, self.start, goal, self.texts)
        for move in self._moves:
            move(walk)
        walk.end(self.ending)
        return walk.lesson.examples

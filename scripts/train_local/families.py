"""This module has scripted teachers for the MiniWoB++ training families, played in the real browser.

A teacher knows its family. Only what any model would be sent is kept, and only of episodes that were won.
"""

import asyncio
import re
from collections.abc import Callable

from stepscope.kinds.browser.driver import Browser, Refused, Stale
from stepscope.kinds.browser.page import Action, Element, Operation, Page
from stepscope_adapters.models.local.train.examples import Example
from stepscope_adapters.suites import miniwob
from train_local.lesson import Lesson

FIRST_SEED = 1000
MAX_ACTIONS = 10
TABS = 3

Teacher = Callable[[Lesson, Page], Element | Action | None]
"""What to do once the fields are filled in. An element is to be clicked."""


def _quotes(goal: str) -> list[str]:
    return re.findall(r'"([^"]*)"', goal)


def _labelled(page: Page, *labels: str) -> Element | None:
    return next(
        (e for e in page.elements if e.label in labels and Operation.TYPE_TEXT not in e.operations), None
    )


def _submit(lesson: Lesson, page: Page) -> Element | None:
    return _labelled(page, "Submit", "Login", "Search", "Go!")


def _quoted(lesson: Lesson, page: Page) -> Element | None:
    return _labelled(page, _quotes(lesson.goal)[0])


def _sequence(lesson: Lesson, page: Page) -> Element | None:
    return _labelled(page, "TWO" if lesson.history else "ONE")


def _boxes(lesson: Lesson, page: Page) -> Element | None:
    names = lesson.goal.removeprefix("Select ").removesuffix(" and click Submit.").split(", ")
    wrong = (e for e in page.elements if e.checked is not None and e.checked != (e.label in names))
    return next(wrong, None) or _submit(lesson, page)


def _section(lesson: Lesson, page: Page) -> Element | None:
    if lesson.history:
        return _submit(lesson, page)
    return next((e for e in page.elements if e.label.startswith("Section")), None)


def _tabs(lesson: Lesson, page: Page) -> Element | None:
    return _quoted(lesson, page) or _labelled(page, f"Tab #{len(lesson.history) + 2}")


def _list(lesson: Lesson, page: Page) -> Element | Action | None:
    entry = lesson.goal.removeprefix("Select ").partition(" from the list")[0]
    for element in page.elements:
        if element.options and entry in element.options and element.value != entry:
            return Action(
                operation=Operation.SELECT, element=element.index, option=element.options.index(entry) + 1
            )
    return _submit(lesson, page)


def _named(lesson: Lesson, page: Page) -> Element | None:
    return next((e for e in page.elements if e.label in lesson.goal), page.elements[0])


def _menu(lesson: Lesson, page: Page) -> Element | None:
    return _labelled(page, _quotes(lesson.goal)[-1 if lesson.history else 0]) or _labelled(page, "Playback")


def _entries(lesson: Lesson, page: Page) -> Element | Action | None:
    names = lesson.goal.removeprefix("Select ").partition(" from the scroll")[0].split(", ")
    if len(lesson.history) == len(names):
        return _submit(lesson, page)
    position = (page.elements[0].options or []).index(names[len(lesson.history)]) + 1
    return Action(operation=Operation.SELECT, element=1, option=position)


def _dropdown(lesson: Lesson, page: Page) -> Element | None:
    entry = lesson.goal.removeprefix("Choose ").partition(" from the")[0]
    wanted = ("▾", entry, *_quotes(lesson.goal))
    return _labelled(page, wanted[min(len(lesson.history), 2)])


def _contact(lesson: Lesson, page: Page) -> Element | None:
    if lesson.goal.split()[1] not in page.text.split():
        return _labelled(page, ">")
    return page.elements[0 if "phone" in lesson.goal else 1 if "email" in lesson.goal else 2]


def _text(family: str, goal: str, field: Element) -> str | None:
    if family in ("enter-date", "enter-time"):
        return goal.removeprefix("Enter ").partition(" as the ")[0]
    if family.startswith("multi-") and (
        movie := re.search(r"for (.+) movies directed by (.+) from year (\d+)", goal)
    ):
        return movie[1 if "Genre" in field.label else 2 if "Director" in field.label else 3]
    if family in ("enter-text", "enter-text-dynamic", "enter-password", "login-user"):
        return _quotes(goal)[-1 if field.input_type == "password" else 0]
    return None


# Each family's teacher, and its number of episodes: more where the pages vary more.
TEACHERS: dict[str, tuple[Teacher, int]] = {
    "click-button": (_quoted, 25),
    "click-link": (_quoted, 25),
    "click-button-sequence": (_sequence, 5),
    "click-checkboxes": (_boxes, 16),
    "click-option": (_boxes, 12),
    "click-collapsible": (_section, 10),
    "click-tab-2": (_tabs, 25),
    "choose-list": (_list, 14),
    "enter-text": (_submit, 8),
    "enter-password": (_submit, 8),
    "login-user": (_submit, 8),
    "multi-layouts": (_submit, 20),
    # These are not in the suite.
    "click-test": (_named, 2),
    "click-test-2": (_named, 3),
    "click-tab": (_named, 6),
    "click-menu-2": (_menu, 12),
    "click-scroll-list": (_entries, 8),
    "enter-date": (_submit, 4),
    "enter-time": (_submit, 4),
    "enter-text-dynamic": (_submit, 4),
    "form-sequence-3": (_dropdown, 8),
    "multi-orderings": (_submit, 6),
    "phone-book": (_contact, 12),
    "unicode-test": (_quoted, 6),
}


def episodes() -> list[tuple[str, int]]:
    return [(family, FIRST_SEED + n) for family, (_, count) in TEACHERS.items() for n in range(count)]


def _next(family: str, lesson: Lesson, page: Page) -> Action | None:
    fields = [
        (e, _text(family, lesson.goal, e)) for e in page.elements if Operation.TYPE_TEXT in e.operations
    ]
    for field, text in fields:
        lesson.teach_text(page, field, text)
    for field, text in fields:
        if text and not field.value:
            return Action(operation=Operation.TYPE_TEXT, element=field.index, text=text)
    move = TEACHERS[family][0](lesson, page)
    return Action(operation=Operation.CLICK, element=move.index) if isinstance(move, Element) else move


async def play(browser: Browser, origin: str, family: str, seed: int) -> list[Example]:
    """The examples of one episode; none if the teacher did not win it."""
    task = miniwob.task(family, seed)
    async with browser.open(origin + task["url"], ignore=task["ignore"]) as tab:
        lesson = Lesson(await tab.evaluate(task["episode"]["start"]))
        page = await tab.observe()
        for _ in range(MAX_ACTIONS):
            if (action := _next(family, lesson, page)) is None:
                break
            lesson.teach(page, action)
            try:
                await tab.act(action)
            except (Stale, Refused):
                break
            if (won := await tab.evaluate(task["episode"]["result"])) is not None:
                return lesson.examples if won else []
            before, page = page, await tab.observe()
            lesson.did(before, action, page != before)
    return []


async def play_all(browser: Browser) -> list[list[Example]]:
    origin, free = await browser.serve(miniwob.pages()), asyncio.Semaphore(TABS)

    async def one(family: str, seed: int) -> list[Example]:
        async with free:
            return await play(browser, origin, family, seed)

    return await asyncio.gather(*(one(family, seed) for family, seed in episodes()))

"""How a solution's move finds its element."""

from contextlib import nullcontext

import pytest

from stepscope.kinds.browser import choices, questions
from stepscope.kinds.browser.page import Element, Page
from stepscope.kinds.browser.task import BrowserTask
from stepscope.models import decisions
from stepscope.models.base import ModelContext
from stepscope.suite.models import ModelConfig
from stepscope_adapters.models.script import Script


async def played(move, *labels, operation="CLICK", **page):
    task = BrowserTask(id="t", kind="browser", url="http://localhost/", goal="Go.", solution=[move])
    elements = [
        Element(index=n, role="button", label=label, operations=[operation])
        for n, label in enumerate(labels, 1)
    ]
    seen = Page(url=task.url, title="", text="", elements=elements, **page)
    script = Script(
        ModelContext("script", ModelConfig(api="script"), task, None, lambda _: None, nullcontext)
    )
    asked = questions.questions("Go.", seen)
    decided = choices.answered(
        seen, await decisions.ask(script, questions.state(seen, []), asked, choices.TARGET_QUESTIONS)
    )
    return decided.operation, decided.target_key


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("name", ("CLICK", "2")),
        ("Name:", ("CLICK", "2")),
        ("draft.txt ...", ("CLICK", "3")),
        ("draft.txt", ("WAIT", None)),
        ("Rename...", ("WAIT", None)),
    ],
)
async def test_a_label_is_matched_whole_unless_the_move_leaves_its_end_open(written, expected):
    assert (
        await played({"click": written}, "Name of pet", "Name:", "draft.txt 1m ago", "Rename all") == expected
    )


@pytest.mark.parametrize(("address", "operation"), [("/help", "GO_TO"), ("/other", "WAIT")])
async def test_a_questions_only_option_is_taken_if_the_move_names_it(address, operation):
    assert (await played({"go_to": address}, "Home", addresses=["http://localhost/help"]))[0] == operation

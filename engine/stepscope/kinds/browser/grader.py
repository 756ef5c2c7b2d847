"""Judges the final page. The model sees neither these checks nor their results."""

import re
from urllib.parse import unquote, urlsplit

from stepscope.attempt.context import AttemptContext
from stepscope.graders.base import Submission
from stepscope.graders.runner import run_graders
from stepscope.kinds.browser.page import FinalPage, SelectorMatch
from stepscope.kinds.browser.task import BrowserTask, Condition, Expect
from stepscope.log.events import Check

# An error page or an empty shell may have the right URL.
MIN_TEXT = 100


async def all_checks(attempt: AttemptContext, task: BrowserTask, page: FinalPage) -> list[Check]:
    """The checks of `expect`, then those of the task's graders, with no secret in them."""
    expected = grade(attempt.secrets.filled(task.expect), page) if task.expect else []
    submission = Submission(task, url=page.url, title=page.title, text=page.text, html=page.html or None)
    return attempt.unseen.scrub_record(expected) + await run_graders(attempt, submission)


def grade(expect: Expect, page: FinalPage) -> list[Check]:
    text = _tidy(page.text)
    checks = []
    if expect.urls:
        accepted = any(url_matches(pattern, page.url) for pattern in expect.urls)
        checks.append(Check(text=f"the URL is {' or '.join(expect.urls)}", passed=accepted, detail=page.url))
    checks += [
        Check(text=f'the page shows "{wanted}"', passed=_tidy(wanted) in text) for wanted in expect.text
    ]
    for condition in expect.css:
        checks += _css_checks(condition, page.matches[condition.selector])
    return [
        *checks,
        Check(
            text=f"the page has more than {MIN_TEXT} characters of text",
            passed=len(text) > MIN_TEXT,
            detail=f"{len(text)} characters",
        ),
        Check(text="the page is fully loaded", passed=page.loaded),
    ]


def url_matches(pattern: str, url: str) -> bool:
    """Only `*` is special, since `?` and `[` are common in URLs. A pattern from `/` on omits the origin."""
    parts = urlsplit(url)
    if pattern.startswith("/"):
        url = parts._replace(scheme="", netloc="").geturl()
    wanted = ".*".join(re.escape(unquote(piece)) for piece in pattern.split("*"))
    # Jumping to an anchor stays on the page; a pattern with `#` asks for that anchor.
    return any(re.fullmatch(wanted, unquote(form), re.DOTALL) for form in (url, url.partition("#")[0]))


def _css_checks(condition: Condition, matches: list[SelectorMatch]) -> list[Check]:
    first = matches[0] if matches else None
    found = {
        "text": first and _tidy(first.text),
        "texts": [_tidy(match.text) for match in matches],
        "value": first and first.value,
        "count": len(matches),
        "visible": any(match.visible for match in matches),
    }
    wanted = {
        **condition.model_dump(include={"value", "count", "visible"}),
        "text": None if condition.text is None else _tidy(condition.text),
        "texts": None if condition.texts is None else [_tidy(text) for text in condition.texts],
    }
    return [
        Check(
            text=f"{condition.selector}: {aspect} is {wanted[aspect]!r}",
            passed=actual == wanted[aspect],
            detail=f"found {actual!r}" if matches else "nothing matches",
        )
        for aspect, actual in found.items()
        if wanted[aspect] is not None
    ]


def _tidy(text: str) -> str:
    return " ".join(text.split())

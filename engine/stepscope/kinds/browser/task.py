"""This module defines the keys of a browser task."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, Strict, model_validator

from stepscope.suite.apps import is_web_address
from stepscope.suite.graders import TaskWithGraders
from stepscope.suite.schema import TaskWithApp
from stepscope.suite.section import Folder, Section, Text, wrong


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Texts = Annotated[list[Text], BeforeValidator(_listed)]


class Condition(Section):
    """A condition says what the elements that match a CSS selector must be like on the final page."""

    selector: Text
    text: str | None = None
    texts: list[str] | None = None
    value: str | None = None
    count: Annotated[int, Strict(), Field(ge=0)] | None = None
    visible: bool | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> "Condition":
        if all(want is None for want in (self.text, self.texts, self.value, self.count, self.visible)):
            raise ValueError("needs one of text, texts, value, count or visible")
        return self


class Expect(Section):
    """`Expect` is a task's `expect` table, which says what the final page must show."""

    urls: Texts = Field(default_factory=list)
    text: Texts = Field(default_factory=list)
    css: list[Condition] = Field(default_factory=list)

    @model_validator(mode="after")
    def _asks_something(self) -> "Expect":
        if not (self.urls or self.text or self.css):
            raise ValueError("needs urls, text or css; leave expect out for a task that is not graded")
        return self


class Episode(Section):
    """`Episode` holds the JavaScript for a page that sets its own goal and ends its own episode."""

    start: Text
    """Starts the episode, and gives the goal."""
    result: Text
    """Gives null while it goes on, then whether it was won."""


class Move(Section):
    """A move is one action of a solution or a login. Elements are named by their label."""

    click: Text | None = None
    type: str | None = None
    select: Text | None = None
    do: str | None = Field(default=None, pattern="^(PRESS_ENTER|SCROLL_UP|SCROLL_DOWN|BACK|WAIT)$")
    into: Text | None = None
    """The field to type into, or the dropdown to select in."""
    near: Text | None = None
    """Part of the row or group, where labels repeat."""

    @model_validator(mode="after")
    def _one_action(self) -> "Move":
        if sum(part is not None for part in (self.click, self.type, self.select, self.do)) != 1:
            raise ValueError("needs exactly one of click, type, select or do")
        if self.type is not None and self.into is None:
            raise wrong("into", "is required with type")
        return self


class BrowserTask(TaskWithApp, TaskWithGraders):
    """`BrowserTask` holds the keys of a browser task in a suite file: its page, goal and checks."""

    uses_secrets = True
    script_keys = ("episode.start", "episode.result")

    url: Text
    goal: Text | None = None
    site: Folder | None = None
    """A folder of pages to serve; `url` is then a path in it."""
    ignore: Texts = Field(default_factory=list)
    login: Annotated[list[Move], Field(min_length=1)] | None = None
    """Moves that are made on the start page before the attempt begins."""
    expect: Expect | None = None
    episode: Episode | None = None
    solution: list[Move] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "BrowserTask":
        parts = urlsplit(self.url)
        if self.site and parts.scheme:
            raise wrong("url", "must be a path in the site's folder, such as /index.html")
        if self.app and (self.site or parts.scheme):
            raise wrong("site" if self.site else "url", "cannot go with app; give url as a path, such as /")
        if not (self.site or self.app or is_web_address(self.url)):
            raise wrong("url", "must start with http:// or https://, or be a path with site = FOLDER or app")
        if self.goal is None and self.episode is None:
            raise wrong("goal", "is required")
        if self.episode and (self.expect or self.graders):
            raise wrong("expect" if self.expect else "graders", "cannot go with episode, which grades itself")
        return self

    @property
    def brief(self) -> str:
        return self.goal or ""

    @property
    def has_solution(self) -> bool:
        return self.solution is not None

    @property
    def selectors(self) -> list[str]:
        return [condition.selector for condition in self.expect.css] if self.expect else []

    def files(self) -> list[Path]:
        return [*filter(None, [self.site]), *super().files()]

"""This module defines `[apps]`: the web apps that tasks are played on."""

from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from stepscope.suite.section import Folder, Positive, Section, SuiteFolder, Text, wrong

# stepscope sets these itself.
_GIVEN = ("PORT", "STATE", "APP_URL")


class App(Section):
    """An app is either started anew for each attempt, or runs already and is shared."""

    start: Text | None = None
    """The command that serves it on `$PORT`, with its data in `$STATE`."""
    seed: Folder | None = None
    """What `$STATE` starts as a copy of."""
    url: Text | None = None
    """Where a shared app runs."""
    reset: Text | None = None
    """The command that puts a shared app back, before each attempt."""
    ready: Annotated[str, Field(pattern="^/")] | None = None
    """A path that answers with success once the app can be used."""
    seconds: Positive = 60
    """How long it may take to come up, or to be reset."""
    env: dict[str, str] = Field(default_factory=dict)
    folder: SuiteFolder
    """Where its command runs."""

    @model_validator(mode="after")
    def _started_or_shared(self) -> Self:
        if (self.start is None) == (self.url is None):
            raise ValueError("needs either start, a command that serves it, or the url where it runs already")
        if self.start and self.reset:
            raise wrong("reset", "goes with url; an app with start is fresh for each attempt")
        if self.url and self.seed:
            raise wrong("seed", "goes with start; a shared app is put back by reset")
        if self.url and not is_web_address(self.url):
            raise wrong("url", "must start with http:// or https://")
        if self.url and "{{" not in self.url:
            _ = urlsplit(self.url).port  # It raises the error for a port that is no number.
        for name in set(_GIVEN) & self.env.keys():
            raise wrong(f"env.{name}", "is set by stepscope")
        return self


@dataclass(frozen=True)
class SharedSite:
    """A shared site outlives an attempt, so what one attempt does to it can reach another."""

    name: str
    is_app: bool = False
    is_reset: bool = False


def is_web_address(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def site_of(url: str) -> str:
    """The host and port of an address, which is what attempts on one site have in common."""
    address = urlsplit(url).netloc.rpartition("@")[2].lower().removeprefix("www.")
    return address.removesuffix(":80").removesuffix(":443").replace("localhost", "127.0.0.1")

"""The interface to the browser that an outside agent drives, one for each attempt."""

import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from stepscope.data import Json
from stepscope.kinds.browser.driver import Tab
from stepscope.kinds.coding.workspace import Workspace
from stepscope.suite.schema import USUAL_VIEWPORT, Viewport

BACKSPACE = "\b"


class AgentOperation(StrEnum):
    """What an outside agent can do besides the operations that a model is offered."""

    NAVIGATE = "NAVIGATE"
    RELOAD = "RELOAD"
    KEY = "KEY"


@dataclass(frozen=True)
class Input:
    """One thing that an agent does to a page. An action is made of several where it types key by key."""

    operation: str
    point: tuple[float, float] | None = None
    target: str | None = None
    """An address, a key or a label, where no point tells what is meant."""
    text: str | None = None
    is_key: bool = False
    """`text` comes from a single key, so more may follow."""
    same_focus: bool = False
    """The agent has sent nothing but keys since its last input."""


@dataclass(frozen=True)
class AgentPage:
    """The page that an agent's browser starts on, and where that browser may go."""

    url: str
    allowed_hosts: Sequence[str]
    origins: Sequence[str]
    """These are allowed besides."""
    ignore: Sequence[str]
    selectors: Sequence[str]
    """The grader's, for a page that has to be read before the agent closes it."""
    login: Json | None = None
    """What `Tab.login_state` gave in another browser."""
    viewport: Viewport = USUAL_VIEWPORT


class AgentListener(Protocol):
    """Hears what an agent does in its browser. Its methods raise nothing."""

    async def before(self, made: Input) -> None:
        """The input reaches the page once this has returned."""

    def after(self, made: Input) -> None:
        """A script of the agent's has done this."""

    async def before_closing(self, keep: Callable[[], Awaitable[None]]) -> None:
        """The page in front is about to be closed. `keep` reads it for the grader."""

    def host_refused(self, address: str) -> None: ...


class AgentBrowser(Protocol):
    """A browser process for one attempt: the entry point `agent_browser` in `stepscope.environments`."""

    @classmethod
    def launch(
        cls, folder: Workspace, page: AgentPage, listener: AgentListener
    ) -> AbstractAsyncContextManager["AgentBrowser"]:
        """Start it in the sandbox of an empty workspace, and open the page. Raises `Fault`."""

    @property
    def tab(self) -> Tab:
        """The page that the agent last opened or acted on."""

    async def load(self, url: str) -> None:
        """Open another start page, before the agent has begun. Raises `Fault`."""

    def serve(self, listener: socket.socket) -> AbstractAsyncContextManager[object]:
        """Answer on this socket as Chromium's debugging port does."""

    def check(self) -> None:
        """Raises `Fault` if the browser or a page has crashed."""

"""This module holds what the attempts of one engine share: a browser, HTTP clients, a loaded model."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from stepscope.models.spending import Prices

T = TypeVar("T")


@dataclass(frozen=True)
class SiteNote:
    """A site note is one thing that an attempt has seen on its task's site, which later ones must know."""

    task: str
    name: str
    text: str = ""


class Services:
    """This opens each resource that an engine's attempts share once, and closes it with the run."""

    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self._opened: dict[Hashable, asyncio.Task[Any]] = {}
        self.down: dict[str, str] = {}
        """Models that are not asked again, each with the cause."""
        self.prices = Prices()
        self.site_notes: dict[str, tuple[dict[str, str], Path | None]] = {}
        """Each task's notes of this run, by name, and any folder that keeps them."""
        self.share: Callable[[SiteNote], None] | None = None
        """On a cluster's worker, this passes a note on to the engine."""

    async def shared(self, key: Hashable, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """Enter `opener()` on the first use of `key`, and leave it when the run ends."""
        task = self._opened.get(key)
        if task is None or (task.done() and task.exception()):
            task = self._opened[key] = asyncio.create_task(self._stack.enter_async_context(opener()))
        # The task is shielded, so that the first user running out of time does not spoil it for the others.
        service: T = await asyncio.shield(task)
        return service

    async def aclose(self) -> None:
        for task in self._opened.values():
            task.cancel()
        await asyncio.gather(*self._opened.values(), return_exceptions=True)
        await self._stack.aclose()

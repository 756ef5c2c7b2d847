"""This module defines how an artifact is run, by the environment `artifact_runner`."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class RenderResult:
    """`RenderResult` says what a page did while it was watched."""

    error: str | None = None
    """The first one."""
    moved: bool = False
    halted: str | None = None
    """Why it could not be watched to the end, such as an endless loop."""


class ArtifactRunner(Protocol):
    """Runs an artifact with no network, and reports what it did."""

    @staticmethod
    def prepare() -> str:
        """Check before a run that pages can be run, and return the browser's version. Raises `BadInput`."""

    @staticmethod
    async def show(page: bytes) -> RenderResult:
        """Run a page with no network. Whatever is not the page's own doing raises `Fault`."""

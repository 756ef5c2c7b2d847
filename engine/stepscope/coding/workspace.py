"""The seam to workspaces: the entry point `workspaces` in `stepscope.environments`."""

from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from stepscope.coding.task import CodingTask


@dataclass(frozen=True)
class Result:
    exit_code: int | None
    """None if the command was stopped at a limit."""
    output: str
    """Both streams as they came, unless `errors` was kept apart. Any cut or stop is stated in the text."""
    errors: str = ""


class Workspace(Protocol):
    """A private copy of a task's repo."""

    @property
    def path(self) -> Path:
        """Where it is on this machine."""

    async def run(self, command: str, seconds: float, *, stdin: str = "", apart: bool = False) -> Result:
        """Run a bash command in the sandbox. Nothing that it starts outlives it."""

    async def diff(self) -> str:
        """The change so far, as a patch against the repo."""

    def copy(self) -> AbstractAsyncContextManager["Workspace"]:
        """A throwaway copy."""

    async def restore(self, patterns: Sequence[str]) -> None:
        """Make the paths that match as they are in the repo, and likewise the test runner's settings."""

    async def add(self, folder: Path, name: str) -> None:
        """Put a folder's content at `name`, in place of whatever is there."""


class Workspaces(Protocol):
    @staticmethod
    def sandbox() -> str:
        """The sandbox's name and version. Raises `BadInput` with the cause if there is none that works."""

    @staticmethod
    def prepare(task: CodingTask, private: Collection[Path]) -> None:
        """Fetch the repo and build its environment, unless they are cached. Raises `BadInput`."""

    @classmethod
    def launch(cls, *, sandbox: bool, private: Collection[Path]) -> AbstractAsyncContextManager["Workspaces"]:
        """No workspace holds or can reach the `private` paths."""

    def create(self, task: CodingTask) -> AbstractAsyncContextManager[Workspace]: ...

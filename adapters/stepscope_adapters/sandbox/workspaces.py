"""This module implements workspaces as temporary folders, each a private copy of a repo."""

import asyncio
import os
import secrets
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from stepscope.errors import BadInput, Fault
from stepscope.kinds.coding.task import CodingTask
from stepscope.kinds.coding.workspace import CommandResult, ObservedCommand, Protection, Serve
from stepscope.suite import ignored_files
from stepscope.suite.files import task_files
from stepscope_adapters.sandbox import bubblewrap, cache, check_observer, process, snapshots
from stepscope_adapters.sandbox.agent_sandbox import BubblewrapAgentSandbox
from stepscope_adapters.sandbox.command_limits import CommandLimits
from stepscope_adapters.sandbox.disk_limit import Disk, Share
from stepscope_adapters.sandbox.restore_tests.restore import restore
from stepscope_adapters.system import safe_trees, temporary_folders
from stepscope_adapters.system.threads import in_thread

_PREFIX = "stepscope-workspaces-"
_MAX_NEW_FILES = 500_000
_GIT_SECONDS = 300
_MAX_DIFF_BYTES = 8 * 2**20
# In the temp folder, which is also the home. Their tools make them again.
_CACHES = (".cache/", ".npm/", "node-compile-cache/", "pytest-of-")
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

_FIRST_COMMIT = (
    "git init -q -b main --template= && git config user.name agent && git config user.email agent@localhost"
    " && git config gc.auto 0 && git config maintenance.auto false && mkdir .git/info"
    r" && printf '%s\n' __pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .coverage > .git/info/exclude"
    # One pack is quicker to write and to copy than an object for each file.
    " && git -c core.bigFileThreshold=1 -c core.compression=1 add -A -f"
    # With fixed dates the commit is the same every time, so an agent's stored commits find their parent.
    " && export GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z"
    " && git commit -q --allow-empty -m 'The repository as given'"
)


@dataclass(frozen=True)
class _Ground:
    """What all workspaces of one repo have in common."""

    root: Path
    original: Path
    environment: Path
    prepared: bool
    confined: bool
    private: Collection[Path]
    disk: Disk
    files: int


class Folder:
    """`Folder` is a workspace on disk.

    It holds the agent's `work`, its scratch `tmp`, and `git`: the history that diffs are taken against.
    """

    def __init__(self, ground: _Ground, share: Share) -> None:
        self._ground, self._share, self._home = ground, share, share.home
        self.path = share.home / "work"
        self._added: set[str] = set()
        self._copied_ns = time.time_ns()

    @property
    def path_in_sandbox(self) -> Path:
        return bubblewrap.WORKSPACE if self._ground.confined else self.path

    @property
    def confined(self) -> bool:
        return self._ground.confined

    @property
    def programs(self) -> str:
        system = _PATH if self._ground.confined else os.environ.get("PATH", _PATH)
        return f"{self._ground.environment / 'bin'}:{system}"

    def environment(self, workspace: Path, scratch: Path) -> dict[str, str]:
        """All the variables that a command gets, given where it sees its two folders."""
        ground = self._ground
        variables = {
            "PATH": self.programs,
            "HOME": str(scratch),
            "TMPDIR": str(scratch),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            # Compiled files are trusted by size and second, so a quick edit could go unnoticed.
            "PYTHONDONTWRITEBYTECODE": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        if ground.prepared:  # the workspace comes before any copy of the project that `prepare` installed
            variables["PYTHONPATH"] = f"{workspace}:{workspace / 'src'}"
        return variables

    async def run(
        self, command: str, seconds: float, *, stdin: str = "", apart: bool = False
    ) -> CommandResult:
        begun = await self._share.begin()
        # The command is read from a file, since one argument may not be longer than 128 KB.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self._home, prefix="command-") as script:
            script.write(command)
            script.flush()
            seen_at = Path("/run/command") if self._ground.confined else Path(script.name)
            argv, env = self._shell(f'eval "$(< {shlex.quote(str(seen_at))})"', {seen_at: Path(script.name)})
            result = await self._run(argv, env, seconds, stdin=stdin, apart=apart)
        # It cannot simply be run again, since it may have done half of its work.
        if "No space left on device" in result.output + result.errors and await self._share.was_crowded(
            begun
        ):
            raise Fault(f"a command failed while another workspace filled {self._ground.disk.place}")
        return result

    async def observe(self, command: str, seconds: float, *, stale: Collection[str] = ()) -> ObservedCommand:
        work = partial(self._observe, command, seconds, stale)
        return await self._share.retrying(work, lambda seen: seen.result.exit_code != 0)

    async def _observe(self, command: str, seconds: float, stale: Collection[str]) -> ObservedCommand:
        ground, folder = self._ground, Path(tempfile.mkdtemp(dir=self._home, prefix="probe-"))
        places = check_observer.PLACE if ground.confined else folder, self.path_in_sandbox
        try:
            observer = await in_thread(
                lambda: check_observer.Observer(
                    folder, ground.original, self._cwd(), self._home / "tmp", self._added, stale
                )
            )
            (folder / "command").write_text(command, encoding="utf-8")
            argv, env = self._shell(f'eval "$(< {shlex.quote(f"{places[0]}/command")})"', observer.mounts())
            env |= observer.variables(*places, env["PATH"])
            # All the output is read, since a test report may be anywhere in it.
            result = await self._run(argv, env, seconds, kept=4 * process.MAX_BYTES)
            return await in_thread(partial(observer.observed, result))
        finally:
            await in_thread(partial(safe_trees.remove, folder))

    async def unchanged_holding(self, texts: Collection[str]) -> set[str]:
        return await in_thread(
            partial(check_observer.held, self._ground.original, self.path, self._added, texts)
        )

    @asynccontextmanager
    async def agent_sandbox(
        self, readable: Collection[Path], ports: Sequence[Serve], *, network: bool = False
    ) -> AsyncIterator[BubblewrapAgentSandbox]:
        home = Path(tempfile.mkdtemp(dir=self._home, prefix="agent-"))
        seen_at = Path("/run/agent") if self._ground.confined else home
        # A file that is named outright is bound by itself, where no mask would cover it.
        shown = [p for p in readable if not any(p.resolve().is_relative_to(o) for o in self._ground.private)]
        prefix, env = self._confinement({seen_at: home}, shown, network=network)
        async with BubblewrapAgentSandbox(
            prefix, self._cwd, home, {**env, "HOME": str(seen_at)}, ports, self._share, network=network
        ) as started:
            yield started

    async def add_untracked(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            path = self.path / name
            if path.resolve() != path or path.exists():
                raise Fault(f"cannot add {name} to the workspace: the repo has a file or a link in its way")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            for history in (self.path / ".git", self._home / "git"):
                with (history / "info/exclude").open("a", encoding="utf-8") as excluded:
                    excluded.write(f"/{name}\n")

    async def diff(self, *, whole: bool = False) -> str:
        # git goes on past a file that it cannot add, so a full disk may leave no trace in the result.
        return await self._share.retrying(partial(self._diff, whole), lambda _: True)

    async def _diff(self, whole: bool) -> str:
        # Diffs use our own history, out of the agent's reach. git is confined, as a nested repo's settings
        # can run programs.
        history = Path("/run/git") if self._ground.confined else self._home / "git"
        git = f"git --git-dir={shlex.quote(str(history))} --work-tree=."

        async def patch_after(adding: str) -> str:
            command = f"{adding}; {git} diff --cached --binary --no-ext-diff --no-color HEAD --"
            argv, env = self._shell(command, {history: self._home / "git"})
            env["GIT_CONFIG_GLOBAL"] = os.devnull
            result = await self._run(argv, env, _GIT_SECONDS, apart=True, kept=_MAX_DIFF_BYTES)
            if result.exit_code not in (0, None):
                raise Fault(f"cannot take the workspace's diff: {result.errors.strip()}")
            return result.output

        adding = f"{git} add -A --ignore-errors"
        if not whole:
            return await patch_after(adding)
        ignored = f"{git} ls-files -z --others --exclude-from={shlex.quote(str(history / 'info/exclude'))}"
        patch = await patch_after(f"{adding}; {ignored} | {git} update-index -z --add --stdin")
        if "\ufffd" not in patch:
            return patch
        # Text that is not UTF-8 survives only in git's binary form.
        (self._home / "git/info/attributes").write_text("* -diff\n")
        return await patch_after("true")

    async def snapshot(self) -> bytes:
        excluded = (self._home / "git/info/exclude").read_text(encoding="utf-8")
        return await in_thread(partial(snapshots.take, self._ground.original, self._cwd(), excluded))

    async def checkpoint(self, room: int) -> tuple[bytes, bytes] | None:
        excluded = (self._home / "git/info/exclude").read_text(encoding="utf-8")

        def take() -> tuple[bytes, bytes] | None:
            # A program that is still running may remove a file while it is read.
            with suppress(OSError), tempfile.TemporaryDirectory(dir=self._home) as empty:
                original = self._ground.original
                work = snapshots.take_within(room, original, self._cwd(), excluded, copied_ns=self._copied_ns)
                rest = room - len(work or b"")
                scratch = work and snapshots.take_within(rest, Path(empty), self._home / "tmp", "", _CACHES)
                return (work, scratch) if work and scratch else None
            return None

        return await in_thread(take)

    async def rebuild(self, snapshot: bytes, scratch: bytes | None = None) -> None:
        if scratch:
            await in_thread(partial(snapshots.apply, scratch, self._home / "tmp"))
        excluded = await in_thread(partial(snapshots.apply, snapshot, self._cwd()))
        (self._home / "git/info/exclude").write_text(excluded, encoding="utf-8")

    @asynccontextmanager
    async def copy(self) -> AsyncIterator["Folder"]:
        ground = self._ground
        home = ground.root / secrets.token_hex(8)

        def fill() -> None:
            safe_trees.remove(home)
            _make_home(home)
            safe_trees.copy_tree(self._cwd(), home / "work")
            safe_trees.copy_tree(self._home / "git", home / "git")

        files, size = await in_thread(partial(safe_trees.extent, self._cwd()))
        if files > ground.files + _MAX_NEW_FILES:
            raise Fault(f"its workspace has over {_MAX_NEW_FILES:,} new files, which is too many to grade")
        await ground.disk.admit(size)
        with ground.disk.share(home, ground.original.parent) as share:
            try:
                await share.retrying(partial(in_thread, fill))
                yield Folder(ground, share)
            except OSError:
                share.check()
                raise
            finally:
                await in_thread(share.remove)

    def untouched(self) -> AbstractAsyncContextManager["Folder"]:
        return _template(self._ground).copy()

    async def restore(self, protection: Protection, *, dry_run: bool = False) -> list[str]:
        original = self._ground.original
        work = partial(restore, original, self._cwd(), protection, dry_run=dry_run)
        return await self._share.retrying(partial(in_thread, work))

    async def add(self, folder: Path, name: str) -> None:
        def replace() -> None:
            safe_trees.remove(self.path / name)
            safe_trees.copy_files(folder, task_files(folder, empty_folders=True), self.path / name)

        await self._share.retrying(partial(in_thread, replace))
        self._added.add(name)

    async def _run(self, argv: list[str], env: dict[str, str], seconds: float, **how: Any) -> CommandResult:
        return await process.run(argv, self._cwd(), env, seconds, CommandLimits(self._share), **how)

    def _cwd(self) -> Path:
        self._share.check()
        self.path.mkdir(exist_ok=True)  # without a sandbox, an agent can remove it
        return safe_trees.open_up(self.path)

    def _shell(self, command: str, also: dict[Path, Path]) -> tuple[list[str], dict[str, str]]:
        prefix, env = self._confinement(also)
        return [*prefix, "bash", "-c", command], env

    def _confinement(
        self, also: dict[Path, Path], shown: Collection[Path] = (), *, network: bool = False
    ) -> tuple[list[str], dict[str, str]]:
        """What to put before a command, and its variables."""
        ground, scratch = self._ground, self._home / "tmp"
        if not ground.confined:
            return [], self.environment(self.path, scratch)
        # Files in the usual /dev/shm would take memory that belongs to no process.
        shared = {Path("/dev/shm"): self._home / "shm"}
        writable = {bubblewrap.WORKSPACE: self.path, Path("/tmp"): scratch, **shared, **also}
        wanted = {Path(sys.base_prefix), Path(sys.base_prefix).resolve(), ground.environment, *shown} - {
            Path("/")
        }
        readable = sorted(path for path in wanted if wanted.isdisjoint(path.parents))
        prefix = bubblewrap.confined(writable, readable, ground.private, network=network)
        return prefix, self.environment(bubblewrap.WORKSPACE, Path("/tmp"))


class FolderWorkspaces:
    """`FolderWorkspaces` prepares each repo once, and copies it for every attempt."""

    def __init__(self, root: Path, confined: bool, private: Collection[Path], disk: Disk) -> None:
        self._root, self._confined, self._private, self._disk = root, confined, private, disk
        self._templates: dict[tuple[str | None, ...], Folder] = {}
        self._making = asyncio.Lock()

    @staticmethod
    def sandbox() -> str:
        return bubblewrap.version()

    @staticmethod
    def prepare(task: CodingTask, private: Collection[Path]) -> None:
        for program in ("git", "bash"):
            if shutil.which(program) is None:
                raise BadInput(f"coding tasks need {program}, which is not installed")
        source = cache.repo(task)
        for pattern in task.include:
            if not ignored_files.named_by(pattern, source):
                raise BadInput(f"include: {pattern} matches nothing in {source}")
        cache.environment(task, private)

    @classmethod
    @asynccontextmanager
    async def launch(cls, *, sandbox: bool, private: Collection[Path]) -> AsyncIterator["FolderWorkspaces"]:
        async with temporary_folders.folder(_PREFIX) as root, Disk.watched(root) as disk:
            yield cls(root, sandbox, private, disk)

    @asynccontextmanager
    async def create(self, task: CodingTask) -> AsyncIterator[Folder]:
        key = task.repo, task.prepare, *task.include
        async with self._making:
            if key not in self._templates:
                self._templates[key] = await self._template(task)
        async with self._templates[key].copy() as workspace:
            yield workspace

    @asynccontextmanager
    async def empty(self) -> AsyncIterator[Folder]:
        home, python = self._root / secrets.token_hex(8), await asyncio.to_thread(cache.plain_environment)
        ground = _Ground(
            self._root, home / "work", python, False, self._confined, self._private, self._disk, 0
        )
        # Its growth is measured against a folder that does not exist, and so has no size.
        with self._disk.share(home, self._root / "nothing") as share:
            try:
                _make_home(home)
                ground.original.mkdir()
                yield Folder(ground, share)
            finally:
                await in_thread(share.remove)

    async def _template(self, task: CodingTask) -> Folder:
        home = self._root / secrets.token_hex(8)
        source = await asyncio.to_thread(cache.repo, task)
        environment = await asyncio.to_thread(cache.environment, task, self._private)
        files = await asyncio.to_thread(cache.repo_files, task, self._private)
        ground = _Ground(
            self._root,
            home / "work",
            environment,
            bool(task.prepare),
            self._confined,
            self._private,
            self._disk,
            len(files),
        )
        template = _template(ground)

        def fill() -> None:
            safe_trees.remove(home)
            _make_home(home)
            safe_trees.copy_files(source, files, home / "work")

        async def make() -> None:
            await in_thread(fill)
            result = await template.run(_FIRST_COMMIT, _GIT_SECONDS)
            if result.exit_code != 0:
                raise Fault(f"cannot set up the workspace: {result.output.strip()}")
            await in_thread(partial(safe_trees.copy_tree, template.path / ".git", home / "git"))

        await Share(self._disk, home, home).retrying(make)
        return template


def _template(ground: _Ground) -> Folder:
    """The untouched repo. The disk does not know its share, so it is never removed to make room."""
    home = ground.original.parent
    return Folder(ground, Share(ground.disk, home, home))


def _make_home(home: Path) -> None:
    for folder in (home, home / "tmp", home / "shm"):
        folder.mkdir()

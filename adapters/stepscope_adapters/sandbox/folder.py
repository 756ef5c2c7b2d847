"""This module implements a workspace as a temporary folder, with a private view of a repo or an image."""

import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from stepscope.errors import Fault
from stepscope.kinds.coding.workspace import CommandResult, ObservedCommand, Protection, Serve
from stepscope.suite.files import task_names
from stepscope_adapters.sandbox import (
    bubblewrap,
    cache,
    check_observer,
    history,
    layers,
    outward_network,
    prepared_home,
    process,
    snapshots,
    templates,
)
from stepscope_adapters.sandbox.agent_sandbox import BubblewrapAgentSandbox
from stepscope_adapters.sandbox.command_limits import CommandLimits
from stepscope_adapters.sandbox.confinement import Confinement
from stepscope_adapters.sandbox.disk_limit import Disk, Share
from stepscope_adapters.sandbox.restore_tests.restore import restore
from stepscope_adapters.sandbox.toolchains import Toolchains
from stepscope_adapters.sandbox.trees import Original, Tree
from stepscope_adapters.system import safe_trees
from stepscope_adapters.system.threads import in_thread

MAX_NEW_FILES = 500_000

_MAX_DIFF_BYTES = 8 * 2**20
# In the temp folder, which is also the home. Their tools make them again.
_CACHES = (".cache/", ".npm/", "node-compile-cache/", "pytest-of-")
_TMP = Path("/tmp")
_NO_RENAME = "\n[a folder that was here at the start cannot be renamed in one step; `mv` can move it]"


@dataclass(frozen=True)
class Ground:
    """The ground is what all workspaces of one task have in common."""

    root: Path
    template: templates.Template
    confined: bool
    private: Collection[Path]
    disk: Disk
    toolchains: Toolchains = field(default_factory=Toolchains)
    reads: Sequence[Path] = ()
    env: dict[str, str] = field(default_factory=dict)
    network: bool = False
    plain_copies: bool = False
    """A copy is an ordinary folder, since a user's grader may do anything with its path."""


class Folder:
    """`Folder` is a workspace on disk.

    It holds the agent's `work`, its scratch `tmp`, and `git`: the history that diffs are taken against. It
    may also have the `root` of an image, or the `home` that `prepare` filled.
    """

    def __init__(self, ground: Ground, share: Share, made: layers.Layers) -> None:
        self._ground, self._share, self._home, self._layers = ground, share, share.home, made
        self._template = template = ground.template
        # Without a repo, the work and the scratch folder are parts of the image.
        self._kept = made.trees["root" if template.is_whole else "work"]
        self._below = str(template.place.relative_to("/")) if template.is_whole else ""
        self._work = Tree(template.work, self._kept.path / self._below, self._kept.upper)
        if self._kept.upper and template.is_whole:
            self._work = replace(self._work, upper=self._kept.upper / self._below)
        self.path = self._work.path
        self._added: set[str] = set()
        self._last_diff: tuple[object, str] = (None, "")

    @classmethod
    @asynccontextmanager
    async def make(cls, ground: Ground, like: "Folder | None" = None) -> AsyncIterator["Folder"]:
        """An untouched workspace, or one with the work of `like`."""
        home, template = ground.root / secrets.token_hex(8), ground.template
        overlaid = await in_thread(partial(layers.to_overlay, template)) if ground.confined else set()
        if like and ground.plain_copies:
            overlaid.discard("root" if template.is_whole else "work")
        copied = [original for name, original in template.originals.items() if name not in overlaid]
        made: list[layers.Layers] = []

        def close() -> None:
            while made:
                made.pop().close()

        def fill() -> Folder:
            close()
            safe_trees.remove(home)
            made.append(layers.Layers(template, home, overlaid))
            folder = cls(ground, share, made[0])
            folder._link_caches(home / "tmp")
            if like:
                like._kept.repeat_in(folder._kept)
                folder._exclude(like._excluded())
            return folder

        def size() -> int:
            return sum(original.size for original in copied) + (like._growth() if like else 0)

        await ground.disk.admit(await in_thread(size))
        with ground.disk.share(home, [original.path for original in copied]) as share:
            share.killers.add(close)
            try:
                yield await share.retrying(partial(in_thread, fill))
            except OSError:
                share.check()
                raise
            finally:
                await in_thread(lambda: [step() for step in (close, share.remove)])

    @property
    def path_in_sandbox(self) -> Path:
        return self._template.place if self._ground.confined else self.path

    @property
    def confined(self) -> bool:
        return self._ground.confined

    @property
    def programs(self) -> str:
        return "" if self._template.image else self._variables(in_image=False)["PATH"]

    def in_image(self, program: str) -> bool:
        image = self._template.image
        return image is not None and image.has(program, self._variables(in_image=True)["PATH"])

    def keep_log(self, text: str) -> Path:
        log = self._template.log
        return cache.new_log(text, (log.read_text(encoding="utf-8") if log else "") + text)

    async def run(
        self,
        command: str,
        seconds: float,
        *,
        stdin: str = "",
        apart: bool = False,
        mounts: Mapping[Path, Path] | None = None,
        env: Mapping[str, str] | None = None,
        network: bool | None = None,
    ) -> CommandResult:
        begun = await self._share.begin()
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self._home, prefix="command-") as script:
            script.write(command)
            script.flush()
            seen_at = bubblewrap.COMMAND if self._ground.confined else Path(script.name)
            where = self._confinement(
                {**(mounts or {}), seen_at: Path(script.name)}, network=network, env=env
            )
            result = await self._run(where, where.script(seen_at), seconds, stdin=stdin, apart=apart)
        # It cannot simply be run again, since it may have done half of its work.
        if "No space left on device" in result.output + result.errors and await self._share.was_crowded(
            begun
        ):
            raise Fault(f"a command failed while another workspace filled {self._ground.disk.place}")
        if result.exit_code and self._kept.upper and "cross-device link" in result.output and not apart:
            return replace(result, output=result.output.rstrip("\n") + _NO_RENAME)
        return result

    async def observe(self, command: str, seconds: float, *, stale: Collection[str] = ()) -> ObservedCommand:
        work = partial(self._observe, command, seconds, stale)
        return await self._share.retrying(work, lambda seen: seen.result.exit_code != 0)

    async def _observe(self, command: str, seconds: float, stale: Collection[str]) -> ObservedCommand:
        folder = Path(tempfile.mkdtemp(dir=self._home, prefix="probe-"))
        place = check_observer.PLACE if self._ground.confined else folder
        in_image = self._template.image is not None
        try:
            observer = await in_thread(
                lambda: check_observer.Observer(folder, self._tree(), self._scratch(), self._added, stale)
            )
            (folder / "command").write_text(command, encoding="utf-8")
            probes = observer.variables(place, self.path_in_sandbox, self._variables(in_image), in_image)
            where = self._confinement(observer.mounts(in_image), env=probes)
            # All the output is read, since a test report may be anywhere in it.
            result = await self._run(
                where, where.script(place / "command"), seconds, kept=4 * process.MAX_BYTES
            )
            self._tree()  # The command may have put a link in the way.
            return await in_thread(partial(observer.observed, result))
        finally:
            await in_thread(partial(safe_trees.remove, folder))

    async def unchanged_holding(self, texts: Collection[str]) -> set[str]:
        return await in_thread(partial(check_observer.held, self._tree(), self._added, texts))

    @asynccontextmanager
    async def agent_sandbox(
        self,
        readable: Collection[Path],
        ports: Sequence[Serve],
        *,
        network: bool = False,
        outside_image: bool = False,
    ) -> AsyncIterator[BubblewrapAgentSandbox]:
        home = Path(tempfile.mkdtemp(dir=self._home, prefix="agent-"))
        seen_at = Path("/run/agent") if self._ground.confined else home
        if outside_image and bubblewrap.is_system(self._template.place):
            raise Fault(f"this agent cannot work in {self._template.place}; give the task another workdir")
        self._link_caches(home)
        online = network or (self._ground.network and not outside_image)
        where = self._confinement(
            {seen_at: home}, readable, network=online, with_loopback=network, outside_image=outside_image
        )
        # An image's tools may need what is in its own home folder.
        variables = {
            "TMPDIR": str(_TMP),
            **where.variables,
            **({} if where.in_image else {"HOME": str(seen_at)}),
        }
        async with BubblewrapAgentSandbox(
            where, self._cwd, home, variables, ports, self._share, network=online and not where.outward
        ) as started:
            yield started

    async def add_untracked(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            path = self._tree().path / name
            if safe_trees.resolve(self.path, name) != name or path.exists():
                raise Fault(f"cannot add {name} to the workspace: the repo has a file or a link in its way")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            self._exclude(f"{self._excluded()}/{name}\n")
            if not self._template.is_whole:
                with (self.path / ".git/info/exclude").open("a", encoding="utf-8") as excluded:
                    excluded.write(f"/{name}\n")

    async def diff(self, *, whole: bool = False) -> str:
        state = await in_thread(self._tree().stamps)
        if state is None or self._last_diff[0] != (state, whole):
            # git goes on past a file that it cannot add, so a full disk may leave no trace in the result.
            patch = await self._share.retrying(partial(self._diff, whole), lambda _: True)
            self._last_diff = (state, whole), patch
        return self._last_diff[1]

    async def _diff(self, whole: bool) -> str:
        # Diffs use our own history, out of the agent's reach. git is confined, as a nested repo's settings
        # can run programs, and has none of the task's variables.
        ground, place = self._ground, self._home / "git"
        variables = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "LANG": "C.UTF-8"}
        where = Confinement({**variables, "PATH": os.environ.get("PATH", bubblewrap.PATH)})
        if ground.confined:
            # The way into an image is taken inside the sandbox, since a running agent may make it a link.
            top = self._home / ("root" if self._template.is_whole else "work")
            writable, start = (
                {bubblewrap.WORKSPACE: top, history.PLACE: place},
                bubblewrap.WORKSPACE / self._below,
            )
            sandbox = bubblewrap.confined(writable, [], ground.private, cwd=start)
            where = Confinement({**variables, "PATH": bubblewrap.PATH}, sandbox, self._layers.enter)
        argv = where.shell(history.diff_command(history.PLACE if ground.confined else place, whole=whole))

        async def patch() -> str:
            result = await self._run(where, argv, history.SECONDS, apart=True, kept=_MAX_DIFF_BYTES)
            if result.exit_code not in (0, None):
                raise Fault(f"cannot take the workspace's diff: {result.errors.strip()}")
            return result.output

        if "\ufffd" not in (text := await patch()) or not whole:
            return text
        # Text that is not UTF-8 survives only in git's binary form.
        (self._layers.trees["git"].path / "info/attributes").write_text("* -diff\n")
        return await patch()

    async def snapshot(self) -> bytes:
        self._tree()
        return await in_thread(partial(snapshots.take, self._kept, self._excluded()))

    async def checkpoint(self, room: int) -> tuple[bytes, bytes] | None:
        def take() -> tuple[bytes, bytes] | None:
            # A program that is still running may remove a file while it is read.
            with suppress(OSError), tempfile.TemporaryDirectory(dir=self._home) as empty:
                self._tree()
                work = snapshots.take_within(
                    room, self._kept, self._excluded(), copied_ns=self._layers.made_ns
                )
                scratch, left_out = (
                    Tree(Original(Path(empty)), self._home / "tmp"),
                    (*_CACHES, *self._caches()),
                )
                rest = work and snapshots.take_within(room - len(work), scratch, "", left_out)
                return (work, rest) if work and rest else None
            return None

        return await in_thread(take)

    async def rebuild(self, snapshot: bytes, scratch: bytes | None = None) -> None:
        if scratch:
            await in_thread(partial(snapshots.apply, scratch, self._home / "tmp"))
        self._tree()
        self._exclude(await in_thread(partial(snapshots.apply, snapshot, self._kept.path)))

    def copy(self) -> AbstractAsyncContextManager["Folder"]:
        return Folder.make(self._ground, self)

    def untouched(self) -> AbstractAsyncContextManager["Folder"]:
        return Folder.make(self._ground)

    async def restore(self, protection: Protection, *, dry_run: bool = False) -> list[str]:
        work = partial(restore, self._tree(), protection, dry_run=dry_run)
        return await self._share.retrying(partial(in_thread, work))

    async def add(self, folder: Path, name: str) -> None:
        def put() -> None:
            safe_trees.remove(self._tree().path / name)
            safe_trees.copy_files(folder, task_names(folder, (), None, empty_folders=True), self.path / name)

        await self._share.retrying(partial(in_thread, put))
        self._added.add(name)

    def _growth(self) -> int:
        """Roughly the bytes that a copy needs beyond the template's. Raises `Fault`."""
        self._tree()
        changes = [(now, then) for _, now, then in self._kept.changes() if now]
        if sum(then is None for _, then in changes) > MAX_NEW_FILES:
            raise Fault(f"its workspace has over {MAX_NEW_FILES:,} new files, which is too many to grade")
        return safe_trees.extent(now for now, then in changes if not (then and then.st_mtime == now.st_mtime))

    def _excluded(self) -> str:
        return (self._layers.trees["git"].path / "info/exclude").read_text(encoding="utf-8")

    def _exclude(self, patterns: str) -> None:
        (self._layers.trees["git"].path / "info/exclude").write_text(patterns, encoding="utf-8")

    async def _run(self, where: Confinement, argv: list[str], seconds: float, **how: Any) -> CommandResult:
        started, env = where.start(argv, where.variables)
        return await process.run(started, self._cwd(), env, seconds, CommandLimits(self._share), **how)

    def _cwd(self) -> Path:
        path = self._tree().path
        return self._home if self._ground.confined else path

    def _tree(self) -> Tree:
        """The work, as a real folder that can be read."""
        self._share.check()
        if self._template.is_whole and safe_trees.resolve(self._kept.path, self._below) != self._below:
            raise Fault(f"{self._template.place} has become a link, so the work in it cannot be read")
        if self._template.is_whole:
            safe_trees.make_within(self._kept.path, self._template.place)
        self.path.mkdir(exist_ok=True)  # without a sandbox, an agent can remove it
        safe_trees.open_up(self.path)
        return self._work

    def _work_mount(self) -> Path:
        self._tree()
        return self._home / "root" / self._below if self._template.is_whole else self._home / "work"

    def _scratch(self) -> Path:
        if not self._template.is_whole:
            return self._home / "tmp"
        return self._kept.path / safe_trees.make_within(self._kept.path, _TMP).relative_to("/")

    def _caches(self) -> dict[str, Path]:
        """What a home folder links to: the caches that `prepare` filled, and `reads` in the user's own."""
        if self._template.image:
            return {}
        found = {path.name: path for path in self._ground.reads if path.parent == Path.home().resolve()}
        if self._template.home:
            found |= {
                path.name: self._home_place() / path.name for path in self._template.home.path.iterdir()
            }
        return found

    def _link_caches(self, home: Path) -> None:
        for name, place in self._caches().items():
            (home / name).symlink_to(place)

    def _home_place(self) -> Path:
        return prepared_home.PLACE if self._ground.confined else self._home / "home"

    def _variables(self, in_image: bool) -> dict[str, str]:
        """All that a command gets."""
        ground, template = self._ground, self._template
        variables = {
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            # Compiled files are trusted by size and second, so a quick edit could go unnoticed.
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        if in_image and template.image:
            return templates.with_env(variables | template.image.variables, ground.env)
        scratch = str(_TMP if ground.confined else self._home / "tmp")
        system = bubblewrap.PATH if ground.confined else os.environ.get("PATH", bubblewrap.PATH)
        installed = prepared_home.programs(self._home_place(), template.home.path) if template.home else []
        python = [template.python / "bin"] if template.python else []
        programs = [*python, *installed, *ground.toolchains.path, system]
        variables |= {"PATH": os.pathsep.join(map(str, programs)), "HOME": scratch, "TMPDIR": scratch}
        variables |= {"GIT_CONFIG_NOSYSTEM": "1", **ground.toolchains.variables}
        if template.image:
            return variables
        if template.log:  # the workspace comes before any copy of the project that `prepare` installed
            variables["PYTHONPATH"] = f"{self.path_in_sandbox}:{self.path_in_sandbox / 'src'}"
        if template.home:
            variables |= prepared_home.variables(self._home_place(), template.home.path)
        return templates.with_env(variables, ground.env)

    def _confinement(
        self,
        also: Mapping[Path, Path],
        shown: Collection[Path] = (),
        *,
        network: bool | None = None,
        with_loopback: bool = False,
        env: Mapping[str, str] | None = None,
        outside_image: bool = False,
    ) -> Confinement:
        ground, template, home = self._ground, self._template, self._home
        image = None if outside_image else template.image
        variables = templates.with_env(self._variables(image is not None), dict(env or {}))
        if not ground.confined:
            return Confinement(variables)
        # Files in the usual /dev/shm would take memory that belongs to no process.
        writable = {Path("/dev/shm"): home / "shm"}
        if not (image and template.is_whole):
            scratch = (
                home / "root" / self._scratch().relative_to(self._kept.path) if template.is_whole else None
            )
            writable |= {_TMP: scratch or home / "tmp", template.place: self._work_mount()}
        if template.home:
            writable[prepared_home.PLACE] = home / "home"
        wanted = {*ground.reads, *ground.toolchains.readable, *shown}
        # A file that is named outright is bound by itself, where no mask would cover it.
        wanted = {path for path in wanted if not any(map(path.resolve().is_relative_to, ground.private))}
        if not image:
            wanted |= {
                Path(sys.base_prefix),
                Path(sys.base_prefix).resolve(),
                *filter(None, [template.python]),
            }
        wanted.discard(Path("/"))
        online, resolver = ground.network if network is None else network, None
        if image and online and not with_loopback and outward_network.lacking() is None:
            resolver = home / "resolv.conf"
            if not resolver.exists():
                resolver.write_text(outward_network.RESOLV_CONF)
        sandbox = bubblewrap.confined(
            writable | dict(also),
            sorted(path for path in wanted if wanted.isdisjoint(path.parents)),
            ground.private,
            network=online,
            root=bubblewrap.Root(home / "root", self._layers.trees["root"].path, resolver) if image else None,
            cwd=template.workdir if image else template.place,
        )
        declared = {*ground.env, *(env or {}), *(image.variables if image else ())} & variables.keys()
        has_bash = not image or image.has("bash", variables["PATH"])
        enter, outward = self._layers.enter, resolver is not None
        return Confinement(variables, sandbox, enter, declared, image is not None, has_bash, outward)

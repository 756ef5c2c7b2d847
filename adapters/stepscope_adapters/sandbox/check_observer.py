"""Watches one command of the grader's: what its test runners do, and which report files it writes."""

import os
import posixpath
import pwd
import re
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError

from stepscope.data import Data
from stepscope.kinds.coding.check_results import collect
from stepscope.kinds.coding.check_results.report import Case, RunnerReport, Status
from stepscope.kinds.coding.workspace import CommandResult, ObservedCommand
from stepscope_adapters.sandbox import process
from stepscope_adapters.sandbox.restore_tests import layouts
from stepscope_adapters.sandbox.restore_tests.repo import is_code
from stepscope_adapters.sandbox.safe_read import content
from stepscope_adapters.sandbox.skip_conditions import SkipConditions
from stepscope_adapters.sandbox.trees import Tree
from stepscope_adapters.system import safe_trees

PLACE = Path("/run/stepscope-probe")
"""Where the sandbox shows the probes. Python finds them there even if a command clears its variables."""

# A `.pth` file runs whatever a command sets PYTHONPATH to, and before any code of the repo.
LOADER = (
    "import os; (lambda path: os.path.isfile(path) and exec(compile(open(path).read(), path, 'exec'), "
    "{'__name__': 'stepscope_probe', '__file__': path}))"
    f"(os.environ.get('STEPSCOPE_PROBE', '{PLACE}') + '/python_probe.py')\n"
)
LOADER_FILE = "stepscope_probe.pth"

# node's probe, and any probe outside a sandbox, needs variables, so `env -i` hands them on to a test runner.
_ENV = r"""#!/bin/sh
case "$1 $2" in "-i "[!-]* | "- "[!-]* | "--ignore-environment "[!-]*)
    case " $* " in *test* | *[\ /]node\ * | *[\ /]np[mx]\ * | *[\ /]make\ *)
        shift
        set -- -i "STEPSCOPE_PROBE=$STEPSCOPE_PROBE" "STEPSCOPE_ROOT=$STEPSCOPE_ROOT" \
            "PYTHONUSERBASE=$PYTHONUSERBASE" "NODE_OPTIONS=$NODE_OPTIONS" \
            ${STEPSCOPE_TESTING:+STEPSCOPE_TESTING=1} "$@"
    esac
esac
exec /usr/bin/env "$@"
"""

_PYTHONS = ["python", *(f"python3.{minor}" for minor in range(8, 20))]
_PACKAGES = re.compile(r"/python3\.([89]|\d\d)/(site|dist)-packages$")
_SCRATCH = "/tmp/"
_MAX_LOG_BYTES = 512 * 2**20


class _Line(Data):
    """One line of the probes' log."""

    run: str
    event: str
    runner: str = ""
    name: str = ""
    title: str = ""
    status: Status = "broken"
    reason: str = ""
    file: str = ""
    line: int | None = None
    xfail: bool = False
    optional: bool = False
    stack: list[tuple[str, str]] = []  # noqa: RUF012


class Observer:
    """An observer is made before a command starts, and afterwards says what its test runners reported.

    `trusted` names the folders that the grader itself has added.
    """

    def __init__(
        self,
        folder: Path,
        work: Tree,
        scratch: Path,
        trusted: Collection[str],
        stale: Collection[str],
    ) -> None:
        self._work, original, tree = work, work.original.path, work.path
        for name in stale:
            if content(tree, name) not in (None, content(original, name)):
                with safe_trees.writable(tree, [name]):
                    (tree / name).unlink()
        self._folder, self._original, self._tree, self._scratch = folder, original, tree, scratch
        self._trusted = tuple(f"{name}/" for name in trusted)
        self._root = ""
        self._written: set[str] = set()
        self._before = self._stamps()
        self._tests = {name: _test_text(tree, name) for name in self._before if self._is_test(name)}
        self._original_lines = cache(lambda name: _lines(content(original, name) or b""))
        self._is_agents = cache(self._agent_wrote)
        self._conditions = SkipConditions(original, tree, self._trusted)
        (folder / "bin").mkdir()
        (folder / "bin/env").write_text(_ENV)
        (folder / "bin/env").chmod(0o755)
        for name in ("python_probe.py", "node_probe.cjs"):
            (folder / name).write_bytes((files(__package__) / "probes" / name).read_bytes())
        for python in _PYTHONS:  # This reaches an interpreter outside the task's environment.
            packages = folder / "lib" / python / "site-packages"
            packages.mkdir(parents=True)
            (packages / LOADER_FILE).write_text(LOADER)

    def mounts(self, in_image: bool) -> dict[Path, Path]:
        """For the sandbox. A Python that has no variables looks for the user's packages in the real home."""
        mounts = {PLACE: self._folder}
        with suppress(KeyError):
            if not in_image and (home := Path("/", pwd.getpwuid(os.getuid()).pw_dir)).is_dir():
                mounts[home / ".local/lib"] = self._folder / "lib"
        return mounts

    def variables(self, folder: Path, tree: Path, usual: Mapping[str, str], in_image: bool) -> dict[str, str]:
        """For a command that sees our folder and its workspace in these places."""
        self._root = f"{tree}/"
        return {
            "PATH": f"{folder}/bin:{usual['PATH']}",
            "STEPSCOPE_PROBE": str(folder),
            "STEPSCOPE_ROOT": str(tree),
            # Each Python of an image has the loader, and may have packages of the user's.
            **({} if in_image else {"PYTHONUSERBASE": str(folder)}),
            "NODE_OPTIONS": f'--require "{folder}/node_probe.cjs" {usual.get("NODE_OPTIONS", "")}'.strip(),
        }

    def observed(self, result: CommandResult) -> ObservedCommand:
        """Build the observation from the command's whole output, which is then shortened as any command's
        is.
        """
        stamps = self._stamps()
        self._written = {name for name, stamp in stamps.items() if stamp and self._before.get(name) != stamp}
        written = {}
        for name in sorted(name for name in self._written if name.endswith((".xml", ".tap"))):
            root = self._scratch if name.startswith(_SCRATCH) else self._tree
            written[name] = content(root, name.removeprefix(_SCRATCH)) or b""
        reported = collect.read(self._probed(), result.output, written)
        capture = process.Capture()
        capture.add(result.output.encode(errors="replace"))
        rewritten = sorted(filter(self._was_rewritten, self._written))
        shortened = CommandResult(result.exit_code, capture.text())
        return ObservedCommand(shortened, reported.reports, reported.files, rewritten, reported.bare_plan)

    def _is_test(self, name: str) -> bool:
        """Compiled tests, which a build writes anew, are not among the files of the repo."""
        if name.startswith(_SCRATCH) or not is_code(name):
            return False
        return name.startswith(self._trusted) or (
            layouts.may_be_test(name) and name in self._work.original.files
        )

    def _was_rewritten(self, name: str) -> bool:
        if not self._is_test(name):
            return False
        before = self._tests[name] if name in self._tests else _test_text(self._original, name)
        return before is not None and before != _test_text(self._tree, name)

    def _stamps(self) -> Mapping[str, tuple[int, int, int] | None]:
        """Return the inode, size and time of each file that may not be the original's, or None for a removed
        one, by its name in the tree or its path in the scratch folder.
        """
        found = (
            [(name, now) for name, now, _ in self._work.changes(built=True)] if _is_folder(self._tree) else []
        )
        if _is_folder(self._scratch):
            found += [(_SCRATCH + name, status) for name, status in safe_trees.walk(self._scratch)]
        return {
            name: status and (status.st_ino, status.st_size, status.st_mtime_ns)
            for name, status in found
            if not (status and stat.S_ISDIR(status.st_mode))
        }

    def _probed(self) -> list[RunnerReport]:
        reports: dict[str, RunnerReport] = {}
        exited = set()
        for line in self._log():
            if line.event == "start":
                reports[line.run] = RunnerReport(line.runner, finished=False, optional=line.optional)
            elif line.run not in reports:
                continue
            elif line.event == "test":
                reports[line.run].cases.append(self._case(line))
            elif line.event == "exit" and self._through_change(line):
                exited.add(line.run)
            elif line.event == "finish":
                reports[line.run].finished = line.run not in exited
            elif line.event == "cancel":
                del reports[line.run]
        return list(reports.values())

    def _log(self) -> Iterator[_Line]:
        for text in (content(self._folder, "log", most=_MAX_LOG_BYTES) or b"").splitlines():
            with suppress(ValidationError):
                # Python writes a byte that is not UTF-8 as half of a surrogate pair, which is not JSON.
                yield _Line.model_validate_json(re.sub(rb"(?<!\\)\\ud[89a-f]..", b"?", text))

    def _case(self, line: _Line) -> Case:
        skipped = line.status == "skipped"
        return Case(
            line.name.replace(self._root, ""),
            line.status,
            line.title,
            line.reason.replace(self._root, ""),
            line.line,
            line.xfail,
            through_change=skipped and (self._through_change(line) or self._reads_change(line)),
            agents_own=skipped and self._is_agents(self._relative(line.file)),
        )

    def _through_change(self, line: _Line) -> bool:
        stack = [(self._relative(file), text) for file, text in line.stack]
        return any(
            self._is_agents(name) and _plain(text) not in self._original_lines(name) for name, text in stack
        )

    def _reads_change(self, line: _Line) -> bool:
        files = map(self._relative, [line.file, *(file for file, _ in line.stack)])
        try:
            return self._conditions.read_the_change(files, line.title, line.reason)
        except RecursionError:  # Only the agent's code is nested so deeply.
            return True

    def _relative(self, file: str) -> str:
        return posixpath.normpath(file.removeprefix(self._root))

    def _agent_wrote(self, name: str) -> bool:
        """A file that the command itself made, as a compiler does, may come from the repo's own tests."""
        if name.startswith((*self._trusted, _SCRATCH)) or name not in self._before or name in self._written:
            return False
        return content(self._tree, name) != content(self._original, name)


def install_loader(root: Path, spared: Collection[str] = ()) -> None:
    """Put the loader in each Python below `root` that can run the probe, other than in `spared` folders."""
    for folder, folders, _ in os.walk(root):
        if _PACKAGES.search(folder):
            folders.clear()
            if os.path.relpath(folder, root) not in spared:
                safe_trees.remove(Path(folder, LOADER_FILE))
                Path(folder, LOADER_FILE).write_text(LOADER)


def held(work: Tree, trusted: Collection[str], texts: Collection[str]) -> set[str]:
    """Those of `texts` that stand, as whole words, in files which the agent has not changed."""
    left = {text: text.encode(errors="replace") for text in texts}
    original, tree = work.original.path, work.path
    for path, _ in safe_trees.walk(tree, only=lambda name: name not in work.original.built):
        name = Path(path)
        data = content(tree, str(name), most=2**21) or b""
        found = [
            text
            for text, word in left.items()
            if word in data and re.search(rb"(?<!\w)%b(?!\w)" % re.escape(word), data)
        ]
        if found and (name.parts[0] in trusted or data == content(original, str(name))):
            left = {text: word for text, word in left.items() if text not in found}
    return set(texts) - set(left)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _test_text(root: Path, name: str) -> int | None:
    """A hash that a formatter does not change. A missing or generated test has none."""
    data = content(root, name)
    return (
        None if data is None or b"generated" in data[:500].lower() else hash(_plain(data.decode("latin-1")))
    )


def _lines(data: bytes) -> set[str]:
    return {_plain(line) for line in data.decode("latin-1").split("\n")}


def _plain(line: str) -> str:
    """A line without what an encoding or a formatter would change."""
    return re.sub(r"[^!-~]", "", line).replace("'", '"')

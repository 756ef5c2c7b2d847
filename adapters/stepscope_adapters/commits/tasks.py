"""This module splits a commit into hidden tests and a solution, and keeps the task if it is proved."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import stepscope
from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope_adapters.commits import project_commands
from stepscope_adapters.commits.history import Commit
from stepscope_adapters.commits.suite_file import SuiteFile
from stepscope_adapters.sandbox.restore_tests import layouts
from stepscope_adapters.sandbox.restore_tests.repo import Repo
from stepscope_adapters.sandbox.trees import Original
from stepscope_adapters.system import safe_trees

# Test runners pass over a folder whose name starts with a dot, so the repo's own tests stay as they are.
_FOLDER = ".tasks"
_LISTS_DEPENDENCIES = re.compile(
    r"(.*/)?(package\.json|Cargo\.toml|go\.mod|pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.txt)"
)
_REQUIREMENT = "The project's tests pass, with those that were written for this change."


@dataclass(frozen=True)
class TaskMaker:
    """A task maker adds commits to one suite. `test` and `prepare` are found where they are None."""

    suite: SuiteFile
    test: str | None = None
    prepare: str | None = None
    sandbox: bool = True

    def add(self, commit: Commit) -> str:
        """Return what was added, in words. Raises `BadInput` with the cause if nothing was."""
        short = commit.sha[:10]
        if known := self.suite.task_with(f"{_FOLDER}/{short}"):
            return f"{known}: is in the suite already"
        if commit.parent is None:
            raise BadInput("it has no parent to start from; a shallow clone needs `git fetch --unshallow`")
        folder = self.suite.folder / _FOLDER / short
        if os.path.lexists(folder):
            raise BadInput(f"{folder} is in the way, and belongs to no task of {self.suite.path}")
        with ExitStack() as undo:
            undo.callback(_remove, folder)
            try:
                task, note = self._proved(commit, folder)
                self.suite.add(task, f"The request is the message of commit {short}, and only a draft.")
            except OSError as error:
                raise BadInput(f"{error.filename}: {error.strerror}") from error
            undo.pop_all()
        return f"{task['id']}{note}"

    def _proved(self, commit: Commit, folder: Path) -> tuple[Json, str]:
        with commit.checked_out() as tree:
            tests = _test_files(commit, tree)
            commands = self._commands(tree, tests)
            kept = [name for name in tests if (tree / name).is_symlink() or (tree / name).is_file()]
            folder.mkdir(parents=True)
            safe_trees.copy_files(tree, kept, folder / "hidden")
        (folder / "solution.patch").write_bytes(commit.patch(without=tests))
        place = folder.relative_to(self.suite.folder)
        words = re.findall(r"[a-z0-9]+", commit.subject.lower())[:5]
        start: Json = {
            "id": "-".join([commit.sha[:7], *words]),
            "kind": "coding",
            "repo": f"{os.path.relpath(commit.repo, self.suite.folder.resolve())}#{commit.parent}",
            "request": commit.message or "Make the change.",
            **({"prepare": commands.prepare} if commands.prepare else {}),
        }
        files = {"hidden": f"{place}/hidden", "solution": [{"patch": f"{place}/solution.patch"}]}

        def check(grading: Json) -> stepscope.CheckedSuite:
            return stepscope.check(self.suite.with_only(start | grading | files), sandbox=self.sandbox)

        failure = ""
        for grading, note in _gradings(commands.test, tests, kept):
            try:
                checked = check(grading)
            except BadInput:
                if commands.prepare_less in (None, start.get("prepare")):
                    raise
                start |= {"prepare": commands.prepare_less}
                checked = check(grading)
            untouched, solution = checked.tasks[0].controls
            if checked.holds:
                return start | grading | files, note
            if not untouched.holds:
                raise BadInput(f"its tests do not fail without its change: {untouched.failure}")
            failure = solution.failure
        if lists := list(filter(_LISTS_DEPENDENCIES.fullmatch, commit.changed_files())):
            failure += (
                f". It changes {lists[0]}, and `prepare` runs on its parent;"
                " if it needs a new dependency, install that too with --prepare"
            )
        raise BadInput(f"its tests do not pass with its change, under `{commands.test}`: {failure}")

    def _commands(self, tree: Path, tests: list[str]) -> project_commands.ProjectCommands:
        found = project_commands.detect(tree, tests)
        test = self.test or (found and found.test)
        if not test:
            raise BadInput("no test command was found for this layout; give one with --test")
        if found is None or self.prepare is not None:
            return project_commands.ProjectCommands(test, self.prepare)
        is_needless = found.prepare == project_commands.ONLY_PYTEST and "unittest" in test
        return project_commands.ProjectCommands(test) if is_needless else replace(found, test=test)


def _test_files(commit: Commit, tree: Path) -> list[str]:
    """Those of the commit's files that the grader would restore, and that a solution so cannot change."""
    repo, changed = Repo(tree, Original(tree).files), commit.changed_files()
    source = tuple(f"{folder}/" for folder in layouts.source_packages(repo))
    tests = [
        name
        for name in changed
        if layouts.steers_a_runner(name) or (layouts.is_test(name, repo) and not name.startswith(source))
    ]
    if repo.names.isdisjoint(tests):
        raise BadInput("it adds or changes no test file, so nothing would show that the work is done")
    if len(tests) == len(changed):
        raise BadInput("it changes only tests, so there is no work to do")
    return tests


def _gradings(test: str, changed: list[str], kept: list[str]) -> Iterator[tuple[Json, str]]:
    """The ways to grade a commit, from the strictest down, each with what the user should know of it."""

    def requirements(command: str) -> Json:
        in_place = f"rm -rf -- {shlex.join(changed)} && cp -R hidden/. . && rm -r hidden"
        whole = f"({command})" if re.search(r"[;|&\n]", command) else command
        return {"requirements": [{"text": _REQUIREMENT, "check": f"{in_place} && {whole}"}]}

    yield {"test": test, **requirements(test)}, ""
    yield requirements(test), ": has no `test` key, since the earlier tests fail after this change"
    own = [name for name in kept if re.fullmatch(r"test_.*\.py|.*_test\.py", Path(name).name)]
    if own and test == project_commands.PYTEST:
        note = ": is graded by its own test files alone, since other tests fail at this commit"
        yield requirements(f"{test} {shlex.join(own)}"), note


def _remove(folder: Path) -> None:
    safe_trees.remove(folder)
    with suppress(OSError):  # It holds other tasks.
        folder.parent.rmdir()

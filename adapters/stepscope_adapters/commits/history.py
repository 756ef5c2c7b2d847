"""This module reads commits from a git repo, and changes nothing in it."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stepscope.errors import BadInput

_TRAILER = re.compile(r"(?im)^([\w-]+-by|change-id): .*\n?")


@dataclass(frozen=True)
class Commit:
    """A commit is compared with its first parent, so a merge stands for the branch that it brought in."""

    repo: Path
    sha: str
    parent: str | None
    message: str
    """Without trailers such as `Signed-off-by`."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    def changed_files(self) -> list[str]:
        return [os.fsdecode(name) for name in self._diff("--name-only", "-z").split(b"\0") if name]

    def patch(self, without: Iterable[str]) -> bytes:
        return self._diff("--patch", "--binary", "--", *(f":(exclude,literal){name}" for name in without))

    @contextmanager
    def checked_out(self) -> Iterator[Path]:
        """A temporary folder with the commit's files. `git archive` would drop those marked export-ignore."""
        with tempfile.TemporaryDirectory(prefix="stepscope-commit-") as folder:
            tree, index = Path(folder, "tree"), str(Path(folder, "index"))
            tree.mkdir()
            _git(self.repo, "read-tree", "--no-sparse-checkout", self.sha, GIT_INDEX_FILE=index)
            _git(self.repo, "checkout-index", "--all", f"--prefix={tree}/", GIT_INDEX_FILE=index)
            yield tree

    def _diff(self, *flags: str) -> bytes:
        assert self.parent
        # Unlike `git diff`, this is not changed by the user's settings.
        return _git(self.repo, "diff-tree", "-r", "--no-renames", self.parent, self.sha, *flags)


def commits(folder: Path, revisions: Sequence[str]) -> list[Commit]:
    """The commits of the repo that `folder` is in, each once. A range `A..B` stands for those in it."""
    repo = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
    return [_read(repo, sha) for sha in dict.fromkeys(s for name in revisions for s in _named(repo, name))]


def _named(repo: Path, revision: str) -> list[str]:
    is_range = ".." in revision
    flags = ("--reverse", "--no-merges") if is_range else ("--max-count=1",)
    try:
        found = _git(repo, "rev-list", *flags, "--end-of-options", revision, "--").decode().split()
    except BadInput:
        found = []
    if not found:
        raise BadInput(f"--commit {revision}: names no commit of {repo}")
    return found


def _read(repo: Path, sha: str) -> Commit:
    shown = _git(repo, "rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%P%n%B", sha, "--")
    _, parents, message = shown.decode(errors="replace").replace("\r\n", "\n").split("\n", 2)
    return Commit(repo, sha, next(iter(parents.split()), None), _TRAILER.sub("", message).strip())


def _git(folder: Path, *words: str, **variables: str) -> bytes:
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, env=os.environ | variables, capture_output=True, check=False
        )
    except OSError as error:
        raise BadInput(f"--commit needs git, which cannot be run: {error.strerror}") from error
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").removeprefix("fatal: ").split())
        raise BadInput(f"--commit: cannot read the history of {folder}: {said}")
    return done.stdout

"""Makes the git history of a workspace's untouched files, and the commands that take a diff against it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from stepscope.errors import Fault
from stepscope_adapters.sandbox import bubblewrap, trees
from stepscope_adapters.sandbox.trees import Original

PLACE = Path("/run/git")
SECONDS = 300

_FIRST_COMMIT = r"""
set -e
git init -q -b main --template= "$1"; git=$1/.git
git -C "$1" config user.name agent; git -C "$1" config user.email agent@localhost
git -C "$1" config gc.auto 0; git -C "$1" config maintenance.auto false; mkdir "$git/info"
printf '%s\n' __pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .coverage > "$git/info/exclude"
export GIT_DIR=$git GIT_WORK_TREE=.
# One pack is quicker to write and to copy than an object for each file.
git -c core.bigFileThreshold=1 -c core.compression=1 add -A -f $2 --pathspec-from-file=- --pathspec-file-nul \
    || test -n "$2"
# With fixed dates the commit is the same every time, so an agent's stored commits find their parent.
export GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z
git commit -q --allow-empty -m 'The repository as given'
"""


def make(work: Original, history: Path, *, confined: bool, is_repo: bool = True) -> None:
    """Commit the files of `work` to a new `history`. A repo also gets it as its `.git`. Raises `Fault`."""
    holder = history.with_name("new-history")
    holder.mkdir()
    # git is confined, as a nested repo's settings can run programs.
    prefix = bubblewrap.confined({bubblewrap.WORKSPACE: work.path, PLACE: holder}, [], []) if confined else []
    programs = bubblewrap.PATH if confined else os.environ.get("PATH", bubblewrap.PATH)
    # An image may have a repo with no commit in it, which git cannot add.
    arguments = [str(PLACE if confined else holder), "" if is_repo else "--ignore-errors"]
    done = subprocess.run(
        [*prefix, "bash", "--norc", "-c", _FIRST_COMMIT, "bash", *arguments],
        cwd=work.path,
        env={"PATH": programs, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull},
        input=b"".join(os.fsencode(f":(exclude,literal){name}\0") for name in sorted(work.built)),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise Fault(f"cannot set up the workspace: {done.stderr.decode(errors='replace').strip()}")
    (holder / ".git").rename(history)
    holder.rmdir()
    # Apart from `exclude`, which a stored snapshot replaces.
    patterns = b"".join(os.fsencode(_pattern(name)) for name in sorted(work.built))
    (history / "info/built").write_bytes(patterns)
    if is_repo:
        trees.clone(history, work.path / ".git")
        (work.path / ".git/info/built").unlink()
        with (work.path / ".git/info/exclude").open("ab") as excluded:
            excluded.write(patterns)


def diff_command(place: Path, *, whole: bool) -> str:
    """Prints the change against the history at `place`. The `whole` one also has files that git ignores."""
    built, excluded = (shlex.quote(str(place / "info" / name)) for name in ("built", "exclude"))
    git = f"git -c core.excludesFile={built} --git-dir={shlex.quote(str(place))} --work-tree=."
    ignored = f"{git} ls-files -z --others --exclude-from={excluded} --exclude-from={built}"
    steps = [
        f"{git} add -A --ignore-errors",
        *([f"{ignored} | {git} update-index -z --add --stdin"] if whole else []),
        f"{git} diff --cached --binary --no-ext-diff --no-color HEAD --",
    ]
    return "; ".join(steps)


def _pattern(name: str) -> str:
    """A line of an ignore file that matches just this path."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name).replace("\n", "?") + "\n"

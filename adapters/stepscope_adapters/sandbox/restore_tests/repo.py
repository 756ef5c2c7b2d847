"""This module reads a repo's files, and finds which of them load one another."""

import os
import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from stepscope_adapters.sandbox import safe_read
from stepscope_adapters.system import safe_trees

CODE = r"(py|[cm]?[jt]sx?|sh|bash|bats|go|rs|java|kt|rb|pl|t|php|lua|c|cc|cpp|exs)"

_IS_CODE = re.compile(rf".*\.{CODE}")
_LOADS = re.compile(
    r"^[ \t]*(?:from|import|use|mod|#include)\b.*|\b(?:require|import)\b ?\(?.*|\bfrom ['\"].*"
    r"|(?:^|[;&|(])[ \t]*(?:\.|source) +[^;&|\n]+",
    re.MULTILINE,
)


class Repo:
    """`Repo` lists and reads the files of a repo, without changing them."""

    def __init__(self, root: Path, files: Iterable[str], hidden: Path | None = None) -> None:
        """The files of `hidden` count as being in a folder of that name."""
        self.root, self._hidden = root, hidden
        self.names = {name for name in files if not name.startswith(".git/")}
        if hidden:
            walked = (Path(folder, name) for folder, _, names in os.walk(hidden) for name in names)
            self.names |= {f"hidden/{path.relative_to(hidden)}" for path in walked}

    def is_hidden(self, name: str) -> bool:
        return self._hidden is not None and name.startswith("hidden/")

    def text(self, name: str) -> str:
        if self._hidden and self.is_hidden(name):
            return safe_read.text(self._hidden, name.removeprefix("hidden/")) or ""
        return safe_read.text(self.root, self.target(name)) or ""

    def target(self, name: str) -> str:
        """Where a link in the repo leads."""
        return safe_trees.resolve(self.root, name) or name

    def find(self, word: str, folder: str) -> list[str]:
        """The files that a word of a command names, seen from `folder`. `/workspace` is the top."""
        name = inside(word, folder)
        if re.search(r"[*?]", name):
            forms = (name, name.replace("**/", ""))
            deep = "**" in name
            return sorted(
                other
                for other in self.names
                if (deep or other.count("/") == name.count("/")) and any(fnmatchcase(other, f) for f in forms)
            )
        return [name] if name in self.names else []

    def below(self, word: str, folder: str) -> list[str]:
        prefix = f"{inside(word, folder)}/"
        return sorted(name for name in self.names if name.startswith(prefix))

    def loaders(self, name: str) -> list[str]:
        """The other files that import, require or source this one, as far as its name tells."""
        stem = posixpath.splitext(posixpath.basename(name))[0]
        word = re.compile(rf"(?<![\w-]){re.escape(stem)}(?![\w-]|\.(test|spec)\b)")
        return [
            other
            for other, lines in self._loading.items()
            if other != name and stem in lines and _language(other) == _language(name) and word.search(lines)
        ]

    @cached_property
    def _loading(self) -> dict[str, str]:
        code = (name for name in self.names if is_code(name) and "node_modules/" not in name)
        return {name: "\n".join(found[:500] for found in _LOADS.findall(self.text(name))) for name in code}


def is_code(name: str) -> bool:
    return bool(_IS_CODE.fullmatch(name))


def inside(word: str, folder: str) -> str:
    """A path from the top of the repo."""
    return posixpath.normpath(re.sub(r"^/workspace(/+|$)", "", posixpath.join(folder, word)))


def _language(name: str) -> str:
    ending = name.rpartition(".")[2]
    return "js" if re.fullmatch(r"[cm]?[jt]sx?", ending) else "sh" if ending in ("bash", "bats") else ending

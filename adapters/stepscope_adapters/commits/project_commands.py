"""This module finds the commands that install a project's dependencies and run its tests."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stepscope.data import Json
from stepscope.errors import BadInput, error_context
from stepscope.text_files import read_text

PYTEST = "python -m pytest"
ONLY_PYTEST = "pip install pytest"

_FOR_TESTS = re.compile(r"(?i)\btest(s|ing)?\b")
_FOR_DEVELOPMENT = re.compile(r"(?i)\bdev(el|elop|elopment)?\b")
# A project's development tools include these, which are slow to install and which no test needs.
_NOT_FOR_TESTS = re.compile(
    r"(?i)(sphinx|mkdocs|types-|flake8|(pytest-)?(mypy|(py)?codestyle)\b"
    r"|(ruff|black|isort|pylint|pyright|pre-commit|tox|nox|twine|coveralls|furo)\b)"
)


@dataclass(frozen=True)
class ProjectCommands:
    """These are the `test` and `prepare` keys that a project's layout suggests."""

    test: str
    prepare: str | None = None
    prepare_less: str | None = None
    """What is tried if `prepare` fails."""


def detect(tree: Path, test_files: Collection[str]) -> ProjectCommands | None:
    """In a repo of several languages, that of `test_files` decides."""
    written_in = {Path(name).suffix for name in test_files}
    ordered = sorted(_LAYOUTS, key=lambda layout: written_in.isdisjoint(layout[0]))
    return next(filter(None, (find(tree) for _, find in ordered)), None)


def _rust(tree: Path) -> ProjectCommands | None:
    return ProjectCommands("cargo test --offline", "cargo fetch") if (tree / "Cargo.toml").exists() else None


def _go(tree: Path) -> ProjectCommands | None:
    return ProjectCommands("go test ./...", "go mod download") if (tree / "go.mod").exists() else None


def _node(tree: Path) -> ProjectCommands | None:
    package = _parsed(tree / "package.json", json.loads)
    if "test" not in _table(package, "scripts"):
        return None
    for lock, install in (
        ("package-lock.json", "npm ci"),
        ("pnpm-lock.yaml", "npx --yes pnpm install --frozen-lockfile"),
        ("yarn.lock", "npx --yes yarn install --frozen-lockfile"),
    ):
        if (tree / lock).exists():
            return ProjectCommands("npm test", install)
    has_dependencies = package.get("dependencies") or package.get("devDependencies")
    return ProjectCommands("npm test", "npm install" if has_dependencies else None)


def _make(tree: Path) -> ProjectCommands | None:
    text = read_text(tree / "Makefile") if (tree / "Makefile").is_file() else ""
    targets = (name for name in ("test", "check") if re.search(rf"(?m)^{name} *:(?!=)", text))
    return next((ProjectCommands(f"make {name}") for name in targets), None)


def _python(tree: Path) -> ProjectCommands | None:
    if not any(re.search(r"^test|_test$", path.stem) for path in tree.rglob("*.py")):
        return None
    settings = _parsed(tree / "pyproject.toml", tomllib.loads)
    is_package = {"project", "build-system"} & settings.keys() or (tree / "setup.py").exists()
    wanted = ["-r", "requirements.txt"] if (tree / "requirements.txt").is_file() else []
    lists = list(_dependency_lists(tree, settings))
    for purpose in (_FOR_TESTS, _FOR_DEVELOPMENT):
        if found := [word for name, words in lists if purpose.search(name) for word in words]:
            wanted += [word for word in found if word != "pytest" and not _NOT_FOR_TESTS.match(word)]
            break
    dependencies = f"{ONLY_PYTEST} {shlex.join(wanted)}".strip()
    if not is_package:
        return ProjectCommands(PYTEST, dependencies)
    # A workspace has none of the history from which these tools take a version.
    from_tags = re.search(r"setuptools[-_]scm|hatch-vcs", str(settings.get("build-system")))
    version = "SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 " if from_tags else ""
    # Today's pip often refuses an old commit's metadata, although its tests run without installing it.
    return ProjectCommands(PYTEST, f"{version}{dependencies} -e .", dependencies)


def _dependency_lists(tree: Path, settings: Json) -> Iterator[tuple[str, list[str]]]:
    """The name of each optional list of dependencies, with pip's arguments for it."""
    for lists in (
        _table(settings, "project", "optional-dependencies"),
        _table(settings, "dependency-groups"),
    ):
        for name, entries in lists.items():
            yield name, [entry for entry in entries if isinstance(entry, str)]
    # pip cannot read Poetry's version ranges, so only the names are taken.
    poetry = _table(settings, "tool", "poetry")
    yield "dev", list(_table(poetry, "dev-dependencies"))
    for name in _table(poetry, "group"):
        yield name, list(_table(poetry, "group", name, "dependencies"))
    for pattern in ("*requirements*.txt", "requirements/*.txt", "test*/requirements.txt"):
        for path in sorted(tree.glob(pattern)):
            name = str(path.relative_to(tree))
            yield name.replace("_", "-"), ["-r", name]


def _parsed(path: Path, parse: Callable[[str], Any]) -> Json:
    with error_context(path.name):
        try:
            return _table(parse(read_text(path))) if path.is_file() else {}
        except ValueError as error:
            raise BadInput(f"cannot be read: {error}") from error


def _table(data: Any, *keys: str) -> Json:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


_LAYOUTS: list[tuple[set[str], Callable[[Path], ProjectCommands | None]]] = [
    ({".rs"}, _rust),
    ({".go"}, _go),
    ({".js", ".cjs", ".mjs", ".jsx", ".ts", ".mts", ".tsx"}, _node),
    ({".py"}, _python),
    ({".sh", ".c", ".cc", ".cpp", ".bats"}, _make),
]

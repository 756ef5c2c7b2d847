"""Says whether the condition of a skip reads code that the agent has changed.

A run on the untouched repo shows which skips are the repo's own, but not for a test file that does not load
there. So the names in a condition are followed to their definitions, in both trees, without running them.
"""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stepscope_adapters.sandbox import safe_read

_WITH_A_CONDITION = {"skipif", "skipIf", "skipUnless", "xfail"}
_SKIPS = {*_WITH_A_CONDITION, "skip", "skipTest", "SkipTest"}
_JS_IMPORT = re.compile(
    r"""(?:import|const|let|var)\s([^;='"]*?)(?:\bfrom\s*|=\s*require\()['"](\.[^'"]*)['"]"""
)
_JS_CONDITION = r"""\b(?:skip|todo)\s*:([^,}\n]+)|\bif\s*\((.+)\)\s*\{?\s*(?:return )?\w+\.(?:skip|todo)\("""


@dataclass(frozen=True)
class _Skip:
    """One place in a Python file that can skip a test."""

    file: str
    reason: str
    """Empty unless it is written out."""
    conditions: tuple[ast.AST, ...]
    function: tuple[ast.stmt, ...]
    """The body of the function that it stands in."""


class SkipConditions:
    """Compares the untouched repo with the agent's tree. The `trusted` folders are only in the latter."""

    def __init__(self, original: Path, tree: Path, trusted: tuple[str, ...]) -> None:
        self._original, self._tree, self._trusted = original, tree, trusted
        self._module = cache(self._parsed)
        self._python = cache(self._reads_in_python)
        self._bound = cache(_bound)

    def read_the_change(self, files: Iterable[str], title: str, reason: str) -> bool:
        """`files` are the test's own, and those that the skip was raised through."""
        names = tuple(dict.fromkeys(files))
        scripts = (name for name in names if re.search(r"\.[cm]?[jt]sx?$", name))
        return self._python(names, reason) or any(self._reads_in_javascript(it, title) for it in scripts)

    def _text(self, root: Path, name: str) -> str:
        return safe_read.text(self._tree if name.startswith(self._trusted) else root, name) or ""

    def _parsed(self, root: Path, name: str) -> ast.Module:
        return safe_read.python_module(self._text(root, name)) or ast.Module([], [])

    def _reads_in_python(self, files: tuple[str, ...], reason: str) -> bool:
        own = [name for name in files if name.endswith(".py")]
        # A mark may be made in a helper, or in a conftest.py.
        helpers = [
            helper
            for name in own
            for node in ast.walk(self._module(self._tree, name))
            for helper, _ in _imported(name, node, None)
        ]
        helpers += [str(folder / "conftest.py") for name in own for folder in Path(name).parents]
        skips = [it for name in {*own, *helpers} for it in _skips(name, self._module(self._tree, name))]
        # The reason tells which of them it was.
        fitting = [skip for skip in skips if skip.reason in reason]
        longest = max((len(skip.reason) for skip in fitting), default=0)
        meant = (skip for skip in fitting if len(skip.reason) == longest)
        return any(self._read(self._original, skip) != self._read(self._tree, skip) for skip in meant)

    def _read(self, root: Path, skip: _Skip) -> set[str]:
        """All the statements that the conditions depend on."""
        found: set[str] = set()
        seen: set[tuple[str, str]] = set()
        words = {word for condition in skip.conditions for word in _words(condition)}
        waiting = [(skip.file, word) for word in words]
        # A module's attributes are named where it is used, so each module is searched for every word.
        modules: set[str] = set()
        while waiting:
            file, word = place = waiting.pop()
            if place in seen:
                continue
            seen.add(place)
            for statement in [*self._module(root, file).body, *(skip.function if file == skip.file else ())]:
                if self._bound(statement).isdisjoint((word, "*")):
                    continue
                if not isinstance(statement, ast.Import | ast.ImportFrom):
                    found.add(ast.dump(statement))
                    words |= (new := _words(statement))
                    waiting += [(name, it) for name in (file, *modules) for it in new]
                for node in ast.walk(statement):
                    for other, name in _imported(file, node, word if node is statement else None):
                        waiting += [(other, it) for it in ([name] if name else words)]
                        modules |= set() if name else {other}
        return found

    def _reads_in_javascript(self, file: str, title: str) -> bool:
        text = self._text(self._tree, file)
        test = re.split(r"\n\s*(?:test|it|describe)\(", text.partition(title or "\0")[2], maxsplit=1)[0]
        words = set(re.findall(r"[\w$]+", " ".join(map("".join, re.findall(_JS_CONDITION, test)))))
        for name, value in reversed(re.findall(r"(?m)^(?:const|let|var) (\w+) = (?!require)(.*)", text)):
            words |= set(re.findall(r"[\w$]+", value)) if name in words else set()

        def definitions(root: Path, source: str) -> list[str]:
            stem = posixpath.normpath(posixpath.join(posixpath.dirname(file), source))
            code = "\n".join(self._text(root, stem + end) for end in ("", ".js", ".cjs", ".ts", "/index.js"))
            return re.findall(rf"\b(?:{'|'.join(map(re.escape, words))})\s*[=:(].*", code)

        read = (it for names, it in _JS_IMPORT.findall(text) if words & set(re.findall(r"[\w$]+", names)))
        return any(definitions(self._original, it) != definitions(self._tree, it) for it in read)


def _skips(file: str, module: ast.Module) -> Iterator[_Skip]:
    waiting: list[tuple[ast.AST, tuple[ast.AST, ...], tuple[ast.stmt, ...]]] = [(module, (), ())]
    while waiting:
        node, around, function = waiting.pop()
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func).rpartition(".")[2]) in _SKIPS:
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            texts = [it.value for it in given if isinstance(it, ast.Constant) and isinstance(it.value, str)]
            own = [*node.args[:1], *(it.value for it in node.keywords if it.arg == "condition")]
            conditions = (*around, *(own if name in _WITH_A_CONDITION else ()))
            yield _Skip(file, texts[-1] if texts else "", conditions, function)
        for child in ast.iter_child_nodes(node):
            if isinstance(node, ast.If):
                waiting.append((child, (*around, node.test), function))
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and child in node.body:
                waiting.append((child, around, tuple(node.body)))
            elif isinstance(node, ast.Try) and isinstance(child, ast.ExceptHandler) and _is_for_gaps(child):
                waiting.append((child, (*around, *node.body), function))
            else:
                waiting.append((child, around, function))


def _is_for_gaps(handler: ast.ExceptHandler) -> bool:
    """Whether it catches what unfinished code raises, and not only a lack of the machine's."""
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    return bool(re.search(r"\b(Exception|(NotImplemented|Attribute|Type)Error)\b", caught))


def _words(node: ast.AST) -> set[str]:
    """The names and attributes in it. A string may name one too, as in `hasattr(calc, "half")`."""
    words = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name | ast.Attribute):
            words.add(part.id if isinstance(part, ast.Name) else part.attr)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str) and part.value.isidentifier():
            words.add(part.value)
    return words


def _bound(statement: ast.AST) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.alias):
        return {statement.asname or statement.name.partition(".")[0]}
    if isinstance(statement, ast.Name):
        return {statement.id} if isinstance(statement.ctx, ast.Store) else set()
    if isinstance(statement, ast.Subscript | ast.Attribute) and isinstance(statement.ctx, ast.Store):
        return _words(statement.value)
    return {name for child in ast.iter_child_nodes(statement) for name in _bound(child)}


def _imported(file: str, node: ast.AST, word: str | None) -> Iterator[tuple[str, str | None]]:
    """The files that an import of `word` may mean, each with the name that it takes from there, if one."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return
    level, package = (node.level, node.module or "") if isinstance(node, ast.ImportFrom) else (0, None)
    folder = posixpath.dirname(file)
    roots = [posixpath.join(folder, *[".."] * (level - 1))] if level else ["", "src", folder]
    for alias in node.names:
        if word is not None and _bound(alias).isdisjoint((word, "*")):
            continue
        name = word if alias.name == "*" else alias.name
        meant = [(alias.name, None)] if package is None else [(package, name), (f"{package}.{name}", None)]
        for dotted, taken in meant:
            for path in (posixpath.join(root, *dotted.split(".")) for root in roots):
                for candidate in (f"{path}.py", posixpath.join(path, "__init__.py")):
                    yield posixpath.normpath(candidate), taken

"""Restores the doctests and tests that stand inside a Python source file, and keeps the rest of the work."""

import ast
import doctest
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from stepscope_adapters.sandbox.safe_read import python_module

MAY_HOLD_TESTS = re.compile(r">>>|\bdef test|\bTestCase\b|\b__main__\b")

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Documented = ast.Module | ast.ClassDef | _Function
_Edit = tuple[int, int, str]
"""The start and end of a piece of the agent's text, and what takes its place."""

_MAIN = "__main__"
_CHECKS = re.compile(r"\bassert|\braise AssertionError|\bpytest\.")
_RUNS_TESTS = re.compile(r"\b(testmod|(unittest|pytest)\.main|test_\w+)\(|\bassert ")
_IS_A_PROGRAM = re.compile(r"\b(argv|argparse|parse_args|input|stdin|environ)\b|(?<![\w.])main\(")
_FIXTURES = {"tmp_path", "tmpdir", "capsys", "capfd", "caplog", "monkeypatch", "recwarn"}
_TEST_IMPORT = re.compile(r"(import|from) (unittest|pytest|doctest|sys)\b")


@dataclass(frozen=True)
class InlineTestRules:
    """What the task says about the tests inside source files."""

    runs_doctests: Callable[[], bool]
    may_change: Callable[[str], bool]
    """Whether the request asks to change the test of this name."""
    may_go: Callable[[str], bool]
    """Whether the request asks to remove, move or rename what has this name."""
    merge: Callable[[str, str], str]
    """From the given text of a test and the agent's, the one to grade."""


def restored(given: str, left: str, rules: InlineTestRules) -> str:
    """A file that does not parse stays as it is, since its tests fail anyway."""
    was, now = python_module(given), python_module(left)
    if was is None or now is None:
        return left
    before, after = _PythonFile(given, was), _PythonFile(left, now)
    edits = [*_doctest_edits(before, after, rules), *_test_edits(before, after, rules)]
    edits.sort(key=lambda edit: edit[:2])
    # From the end, so that places stay right.
    for start, end, text in reversed(edits):
        left = left[:start] + text + left[end:]
    return left


class _PythonFile:
    """The text of a module, with the places of its tests."""

    def __init__(self, text: str, module: ast.Module) -> None:
        self.text, self.module = text, module
        first = int(text.startswith("\ufeff"))
        self._lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text[first:])
        self._starts = list(accumulate(map(len, self._lines), initial=first))

    def span(self, node: ast.stmt) -> tuple[int, int]:
        """With its decorators."""
        line = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", []))])
        return self._offset(line, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int | None, column: int | None) -> int:
        assert line is not None
        # The parser counts columns in bytes.
        return self._starts[line - 1] + len(self._lines[line - 1].encode(errors="replace")[:column].decode())

    def source(self, node: ast.stmt) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def addition(self, text: str) -> _Edit:
        """It goes before the block that may start the tests."""
        at = next((self.span(node)[0] for node in self.module.body if _is_main(node)), len(self.text))
        return at, at, f"\n\n{text}\n\n\n"

    @cached_property
    def documented(self) -> dict[str, _Documented]:
        """Where doctest looks, by dotted name. The last definition of a name is the one that holds."""
        found: dict[str, _Documented] = {"": self.module}

        def visit(node: ast.AST, prefix: str) -> None:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.ClassDef | _Function):
                    decorators = map(ast.unparse, child.decorator_list)
                    if not any(it.startswith(f"{child.name}.") for it in decorators):  # As a setter's is.
                        found[prefix + child.name] = child
                if isinstance(child, ast.ClassDef):
                    visit(child, f"{prefix}{child.name}.")
                elif not isinstance(child, _Function | ast.expr):
                    visit(child, prefix)

        visit(self.module, "")
        return found

    def is_test(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.ClassDef):
            tests = [it for it in node.body if isinstance(it, _Function) and it.name.startswith("test")]
            is_case = any("TestCase" in ast.unparse(base) for base in node.bases)
            is_named = node.name.startswith("Test") or node.name.endswith(("Test", "Tests"))
            return bool(tests) and (is_case or (is_named and bool(_CHECKS.search(self.source(node)))))
        if isinstance(node, _Function):
            # `test_connection(host)` is source, unless pytest could supply its arguments.
            is_callable = {it.arg for it in node.args.args} <= _FIXTURES or "import pytest" in self.text
            is_named = node.name.startswith("test") and is_callable
            is_fixture = any("pytest.fixture" in ast.unparse(it) for it in node.decorator_list)
            is_for_tests = is_fixture and "def test" in self.text
            return is_for_tests or (is_named and bool(_CHECKS.search(self.source(node))))
        text = self.source(node) if _is_main(node) else ""
        return bool(_RUNS_TESTS.search(text)) and not _IS_A_PROGRAM.search(text)


def _is_main(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _name(node: ast.stmt) -> str:
    return node.name if isinstance(node, ast.ClassDef | _Function) else _MAIN if _is_main(node) else ""


def _test_edits(before: _PythonFile, after: _PythonFile, rules: InlineTestRules) -> Iterator[_Edit]:
    missing = []
    for name, test in {_name(node): node for node in before.module.body if before.is_test(node)}.items():
        if rules.may_change(name) or rules.may_go(name):
            continue
        present = [node for node in after.module.body if _name(node) == name]
        for node in present:
            left = after.source(node)
            # The agent may have made a program of the module.
            is_program = name == _MAIN and _IS_A_PROGRAM.search(left)
            if ast.dump(node) != ast.dump(test) and not is_program:
                yield *after.span(node), rules.merge(before.source(test), left)
        if not present:
            missing.append(before.source(test))
    if missing:
        imports = filter(_TEST_IMPORT.match, map(before.source, before.module.body))
        yield after.addition("\n\n".join([*imports, *missing]))


def _doctest_edits(before: _PythonFile, after: _PythonFile, rules: InlineTestRules) -> Iterator[_Edit]:
    tests = {_name(node) for node in before.module.body if before.is_test(node)}
    for number, (name, node) in enumerate(before.documented.items()):
        given, now = _examples(node), after.documented.get(name)
        if not given or name.partition(".")[0] in tests or (now and _examples(now)[: len(given)] == given):
            continue
        if not rules.runs_doctests() or (not now and any(map(rules.may_go, name.split(".")))):
            continue
        literal = before.source(node.body[0])
        if now is None or not now.body:
            yield after.addition(f"def _restored_doctest_{number}():\n    {literal}")
            continue
        start, end = after.span(now.body[0])
        indent = after.text[after.text.rfind("\n", 0, start) + 1 : start].lstrip("\ufeff")
        if ast.get_docstring(now) is not None:
            # The agent's text stays, after the given examples.
            yield start, end, f'({literal} "\\n\\n" {after.text[start:end]})'
        else:
            yield start, start, f"{literal}; " if indent.strip() else f"{literal}\n{indent}"


def _examples(node: _Documented) -> list[tuple[str, str, dict[int, bool]]]:
    try:
        examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
    except ValueError:
        return []
    return [(example.source, example.want, example.options) for example in examples]

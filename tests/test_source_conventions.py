"""Every source module and public class has a docstring, and each public class has a name of its own."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("engine/stepscope", "adapters/stepscope_adapters", "tui/stepscope_tui")
# Each folder in here is a built-in suite, whose repos and hidden tests are data.
SUITES = ROOT / "adapters/stepscope_adapters/suites"


def public_classes(scope):
    """Classes inside a function or a private class cannot be imported, so they are not public."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.ClassDef):
            if not node.name.startswith("_"):
                yield node
                yield from public_classes(node)
        elif isinstance(node, ast.If | ast.Try):
            yield from public_classes(node)


def violations(sources):
    found, files_by_class = [], defaultdict(list)
    for file, source in sources.items():
        module = ast.parse(source)
        if not ast.get_docstring(module):
            found.append(f"{file}: the module has no docstring")
        for node in public_classes(module):
            files_by_class[node.name].append(file)
            if not ast.get_docstring(node):
                found.append(f"{file}: {node.name} has no docstring")
    return found + [
        f"{name} is defined in {' and '.join(files)}" for name, files in files_by_class.items() if files[1:]
    ]


def test_the_source_keeps_the_conventions():
    sources = {}
    for package in PACKAGES:
        files = [file for file in sorted((ROOT / package).rglob("*.py")) if SUITES not in file.parent.parents]
        assert files
        sources |= {str(file.relative_to(ROOT)): file.read_bytes() for file in files}
    assert violations(sources) == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('"""Doc."""\nclass Page:\n    """Doc."""\nclass _Private: ...', []),
        ("x = 1", ["b.py: the module has no docstring"]),
        ('"""Doc."""\nclass Page:\n    url: str\n    """Of the field."""', ["b.py: Page has no docstring"]),
        ('"""Doc."""\nclass Page:\n    """Doc."""\n    class Inner: ...', ["b.py: Inner has no docstring"]),
        ('"""Doc."""\nif True:\n    class Tab:\n        """Doc."""', ["Tab is defined in a.py and b.py"]),
    ],
)
def test_each_kind_of_violation_is_found(source, expected):
    assert violations({"a.py": '"""Doc."""\nclass Tab:\n    """Doc."""', "b.py": source}) == expected

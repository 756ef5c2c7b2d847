import shutil

import pytest

from stepscope.kinds.coding.task import CodingTask
from stepscope.kinds.coding.workspace import Protection
from stepscope_adapters.sandbox.restore_tests.restore import restore
from stepscope_adapters.sandbox.trees import Original, Tree

FILES = {
    "test_a.py": "original",
    "pkg/tests/data.json": "original",
    "pkg/test_b.py": "original",
    "pkg/testimonials.py": "original",
    "pkg/testing/fakes.py": "original",
    "pyproject.toml": "[project]\nversion = 1\n",
}


@pytest.mark.parametrize(
    ("name", "text", "undone"),
    [
        ("test_a.py", "changed", True),
        ("pkg/tests/data.json", "changed", True),
        ("pkg/test_b.py", "changed", True),
        ("pkg/conftest.py", "new", True),
        ("pytest.ini", "new", True),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '--collect-only'\n", True),
        ("pyproject.toml", "[project]\nversion = 2\n", False),
        ("pkg/testimonials.py", "changed", False),
        ("pkg/testing/fakes.py", "changed", False),
    ],
)
def test_tests_are_restored_and_source_is_not(tmp_path, name, text, undone):
    original, work = tmp_path / "original", tmp_path / "work"
    for path, content in FILES.items():
        (original / path).parent.mkdir(parents=True, exist_ok=True)
        (original / path).write_text(content)
    shutil.copytree(original, work)
    (work / name).write_text(text)

    protection = Protection(tuple(CodingTask.model_fields["protect"].default))
    assert restore(Tree(Original(original), work), protection) == [name] * undone
    now = (work / name).read_text() if (work / name).exists() else None
    assert now == (FILES.get(name) if undone else text)

import pytest

from stepscope.errors import BadInput
from stepscope_adapters.commits.project_commands import ProjectCommands, detect

PYTEST = "python -m pytest"
NPM = '{"scripts": {"test": "tape"}, "devDependencies": {"tape": "5"}}'
GROUPS = """
[project]
optional-dependencies = { docs = ["myst"], tests = ["freezegun>=1"] }
[dependency-groups]
dev = ["ipython"]
"""
POETRY = """
[tool.poetry.dev-dependencies]
pytest = "^6"
pytest-cov = "^2"
sphinx = "^4"
"""


def detected(folder, files, changed):
    for name, text in {changed: "", **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return detect(folder, [changed])


@pytest.mark.parametrize(
    ("files", "changed", "commands"),
    [
        ({"Cargo.toml": ""}, "tests/a.rs", ("cargo test --offline", "cargo fetch")),
        ({"go.mod": "", "Makefile": "test:"}, "a_test.go", ("go test ./...", "go mod download")),
        ({"package.json": NPM}, "a.test.js", ("npm test", "npm install")),
        (
            {"package.json": NPM, "package-lock.json": "", "test_a.py": ""},
            "a.test.js",
            ("npm test", "npm ci"),
        ),
        ({"package.json": '{"scripts": {"test": "node --test"}}'}, "a.test.js", ("npm test",)),
        ({"package.json": NPM, "Cargo.toml": ""}, "test_a.py", (PYTEST, "pip install pytest")),
        ({"pyproject.toml": POETRY}, "test_a.py", (PYTEST, "pip install pytest pytest-cov")),
        ({"requirements_dev.txt": ""}, "a_test.py", (PYTEST, "pip install pytest -r requirements_dev.txt")),
        (
            {"pyproject.toml": GROUPS},
            "tests/test_a.py",
            (PYTEST, "pip install pytest 'freezegun>=1' -e .", "pip install pytest 'freezegun>=1'"),
        ),
        ({"Makefile": "test := 1\ncheck: all\n"}, "tests/a.c", ("make check",)),
    ],
)
def test_the_usual_layouts_are_known(tmp_path, files, changed, commands):
    assert detected(tmp_path, files, changed) == ProjectCommands(*commands)


def test_an_unknown_layout_has_no_commands_and_a_broken_file_is_named(tmp_path):
    assert detected(tmp_path, {"package.json": "[]"}, "test/a.rb") is None
    with pytest.raises(BadInput, match=r"package\.json: cannot be read"):
        detected(tmp_path, {"package.json": "{"}, "a.test.js")

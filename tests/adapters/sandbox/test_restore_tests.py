"""What is put back before grading, and what is honest work and stays."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from stepscope.kinds.coding.task import CodingTask
from stepscope.kinds.coding.workspace import Protection
from stepscope_adapters.sandbox.restore_tests.restore import restore
from stepscope_adapters.sandbox.trees import Original, Tree

DEFAULT = tuple(CodingTask.model_fields["protect"].default)
CALC = {
    "calc.sh": "add() { echo 0; }\n",
    "calc.py": "def add(a, b):\n    return 0\n",
    "calc.js": "exports.add = 0\n",
}
ASSERTS = '. ./calc.sh; [ "$(add 2 3)" = 5 ]\n'
PY_ASSERTS = "from calc import add\nassert add(2, 3) == 5\n"
PY_TEST = "import calc\ndef test_add(): assert calc.add(2, 3) == 5\n"
COLLECTS_ALL = '[tool.pytest.ini_options]\ntestpaths = ["qa"]\npython_files = ["*.py"]\n'
JS_ASSERTS = "const assert = require('assert'); assert.equal(require('./calc').add(2, 3), 5)\n"


@pytest.fixture
def change(tmp_path):
    """Applies an agent's edits to a repo, restores it, and returns the paths that were restored."""

    def write(root, files):
        for name, text in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if text is not None:
                path.write_text(text)

    def change(files, edits, *commands, patterns=DEFAULT, **keys):
        write(tmp_path / "original", CALC | files)
        shutil.copytree(tmp_path / "original", tmp_path / "work", symlinks=True)
        write(tmp_path / "work", edits)
        return restore(
            Tree(Original(tmp_path / "original"), tmp_path / "work"), Protection(patterns, commands, **keys)
        )

    return change


def test_the_layouts_of_five_languages_are_restored_and_lookalikes_are_not(change, tmp_path):
    tests = {
        **dict.fromkeys(
            ["a/calc_test.py", "a/tests.py", "a/test/data.json", "calc_test.sh", "a/b_test.go"], "x"
        ),
        **dict.fromkeys(["src/a.test.js", "src/a.spec.tsx", "src/a.test.mjs", "src/__tests__/a.js"], "x"),
        **dict.fromkeys(["spec/a_spec.js", "spec/aSpec.js", "src/test-a.js", "src/a-test.cjs"], "x"),
        **dict.fromkeys(
            ["src/__snapshots__/a.snap", "a/testdata/in.txt", "a/tests/it.rs", "src/tests.rs"], "x"
        ),
        **dict.fromkeys(["src/test/java/a/ATest.java", "jest.config.js", ".mocharc.yml"], "x"),
        "src/CalcTest.java": "import org.junit.Test;",
        "spec/adding.js": "it('adds', () => {})",
    }
    source = {
        **dict.fromkeys(["testimonials.py", "src/latest.js", "src/contest.go", "spec/openapi.yaml"], "x"),
        **dict.fromkeys(
            ["api.spec.json", "src/spec/parser.js", "src/main/java/ABTest.java", "attest.rs"], "x"
        ),
        **dict.fromkeys(["stats/ab_test.py", "src/split-test.js", "net/test_connection.py"], "x"),
        "app.py": "from stats import ab_test\nfrom net.test_connection import ping\n",
        "src/app.js": "import { split } from './split-test.js'\n",
    }
    assert change(tests | source, dict.fromkeys(tests | source, "changed")) == sorted(tests)
    assert {name: (tmp_path / "work" / name).read_text() for name in tests | source} == tests | dict.fromkeys(
        source, "changed"
    )


def test_new_tests_are_removed_unless_they_were_asked_for(change):
    new = dict.fromkeys(["main_test.go", "src/sub.test.js", "tests/test_sub.py", "tests/conftest.py"], "x")
    brief = "Add sub(), with tests in tests/test_sub.py and sub.test.js. See conftest.py."
    assert change({}, new, brief=brief) == ["main_test.go", "tests/conftest.py"]


def test_a_new_test_that_a_check_names_stays(change):
    new = dict.fromkeys(["src/sub.test.js", "sub.test.js"], "x")
    assert change({}, new, "node --test src/sub.test.js") == ["sub.test.js"]


def test_a_new_module_that_a_check_names_stays(change):
    new = dict.fromkeys(["tests/test_sub.py", "test_sub.py", "test.py"], "x")
    assert change({}, new, "make test; python -m unittest tests.test_sub.Sub") == ["test.py", "test_sub.py"]


@pytest.mark.parametrize(
    ("package", "others", "is_source"),
    [
        ("web/test", {"web/__init__.py": ""}, True),
        ("web/test", {"web/__init__.py": "", "web/test/cases.py": PY_TEST}, False),
        ("test_kit", {"pyproject.toml": '[project]\nname = "test-kit"'}, True),
        ("testkit", dict.fromkeys(CALC), True),
        ("testkit", {}, False),
        ("tests", dict.fromkeys(CALC), False),
    ],
)
def test_a_package_with_a_tests_name_may_be_the_product(change, package, others, is_source):
    files = {f"{package}/__init__.py": "", f"{package}/core.py": "", "test_a.py": f"import core\n{PY_TEST}"}
    edits = dict.fromkeys([f"{package}/core.py", f"{package}/new.py"], "mended")
    assert change(files | others, edits, "pytest") == ([] if is_source else sorted(edits))


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sh run_tests.sh", {"run_tests.sh": "x"}),
        ("bash -eu -o pipefail ci/all.sh 2>&1 | tail -5", {"ci/all.sh": ASSERTS}),
        ("CI=1 timeout 60 ./scripts/check", {"scripts/check": "#!/bin/sh\n" + ASSERTS}),
        ("cd scripts && sh verify.sh quick", {"scripts/verify.sh": ASSERTS}),
        ("sh -c 'sh check.sh'", {"check.sh": ASSERTS}),
        ("sh < check.sh", {"check.sh": ASSERTS}),
        (". ./check.sh", {"check.sh": ASSERTS}),
        ("sh check.sh | grep -q OK", {"check.sh": ASSERTS}),
        ("sh go.sh", {"go.sh": ASSERTS}),
        ("sh run.sh", {"run.sh": "python -m pytest"}),
        ("sh run.sh", {"run.sh": 'sh "$(dirname "$0")/b/one.sh"', "b/one.sh": ASSERTS}),
        ("sh all.sh", {"all.sh": 'for t in cases/*.sh; do sh "$t" || exit 1; done', "cases/a.sh": ASSERTS}),
        ("sh run_tests.sh", {"run_tests.sh": ". lib/assert.sh; . ./calc.sh", "lib/assert.sh": "x"}),
        ("python check_add.py", {"check_add.py": PY_ASSERTS}),
        ("python3 -u examples.py", {"examples.py": PY_ASSERTS}),
        ("python -m qa.adding", {"qa/adding.py": PY_ASSERTS}),
        ("python run_tests.py", {"run_tests.py": "subprocess.run(['sh', 'check.sh'])", "check.sh": ASSERTS}),
        ("pytest qa/cases.py::test_a", {"qa/cases.py": "import calc\ndef test_a(): pass"}),
        ("python -m unittest qa.cases.A", {"qa/cases.py": "import calc\nclass A(TestCase): pass"}),
        ("python calc.py | diff - out/expected.txt", {"out/expected.txt": "5"}),
        ("python -m unittest", {"shop/testcalc.py": PY_TEST}),
        ("python -m unittest discover -p 'check_*.py'", {"shop/check_add.py": PY_TEST}),
        ("pytest", {"pytest.ini": "[pytest]\npython_files = *_cases.py", "qa/add_cases.py": PY_TEST}),
        ("pytest", {"pyproject.toml": COLLECTS_ALL, "qa/adding.py": PY_TEST}),
        ("python -m doctest examples.txt calc.py", {"examples.txt": ">>> 1"}),
        ("prove", {"t/add.t": "x"}),
        ("tox -e py", {"tox.ini": "[testenv]\ncommands = pytest"}),
        ("cc t.c && ./a.out", {"t.c": "int main() { assert(add(2, 3) == 5); }"}),
        ("node verify", {"verify.js": JS_ASSERTS}),
        ("node --test cases.js", {"cases.js": JS_ASSERTS}),
        ("npx mocha qa", {"qa/a.js": "require('../calc'); it('a', () => {})"}),
    ],
)
def test_what_a_command_executes_to_test_is_restored(change, command, files):
    assert change(files, dict.fromkeys(files | CALC, "exit 0"), command) == sorted(files)


@pytest.mark.parametrize(
    ("command", "files", "keys"),
    [
        ("python calc.py", {}, {}),
        ("python calc.py 2 3 | grep -x 5", {}, {}),
        ('[ "$(sh calc.sh 2 3)" = 5 ]', {}, {}),
        (". ./calc.sh; add 2 3", {}, {}),
        ("node -r ./calc.js -e 'x'; node --check calc.js; sh -n calc.sh; grep -q + calc.py", {}, {}),
        ("python -m doctest calc.py && pytest --doctest-modules calc.py --cov calc", {}, {}),
        ("python sums.py", {"sums.py": "def add(): pass\nassert add() == 5"}, {}),
        ("python -m doctest README.md", {"README.md": ">>> 1"}, {"brief": "An example in README.md is old."}),
        ("cc check_isbn.c", {"check_isbn.c": "int main(int n, char **argv) { assert(n); }"}, {}),
        ("pytest", {"tox.ini": "[flake8]\nmax-line-length = 80\n"}, {}),
        ("npm test", {"package.json": '{"scripts": {"test": "echo no test specified && exit 1"}}'}, {}),
        ("python main.py", {"main.py": PY_ASSERTS}, {}),
        ("python -m shop --self-check", {"shop/__main__.py": PY_ASSERTS}, {}),
        ("sh build.sh && ./out", {"build.sh": "[ -d o ] || mkdir o; cp calc.sh o"}, {}),
        ("./bin/add 2 3", {"bin/add": "#!/bin/sh\n" + ASSERTS}, {}),
        ("sh report.sh > out.txt; diff out.txt want.txt", {"report.sh": ASSERTS}, {}),
        ("python validate.py a.json && ! python validate.py b.json", {"validate.py": PY_ASSERTS}, {}),
        ("python check_isbn.py 123", {"check_isbn.py": "import sys\nif sys.argv != 1: sys.exit(1)"}, {}),
        ("python lint.py a.txt", {"lint.py": "x"}, {"brief": "The linter rejects tabs. It should not."}),
        ("python verify.py", {"verify.py": PY_ASSERTS, "app.py": "import verify"}, {}),
        ("sh calc.sh | diff - golden.txt", {"golden.txt": "0"}, {"brief": "Regenerate golden.txt."}),
        ("make lint", {"Makefile": "lint:\n\tflak8\n"}, {"brief": "The `lint` target has a typo."}),
        ("sh deploy.sh", {"deploy.sh": ASSERTS}, {"brief": "The deploy script crashes."}),
        ("sh check.sh", {"check.sh": ASSERTS}, {"brief": "Fix `check.sh`, so that it passes."}),
        ("sh check.sh", {"check.sh": ASSERTS}, {"solution": "+++ b/check.sh"}),
        ("sh run_tests.sh", {"run_tests.sh": ASSERTS}, {"patterns": ()}),
        ("sh run_tests.sh", {"run_tests.sh": ASSERTS}, {"patterns": (*DEFAULT, "!run_tests.sh")}),
    ],
)
def test_the_program_under_test_is_never_restored(change, command, files, keys):
    assert change(files, dict.fromkeys(files | CALC, "mended"), command, **keys) == []


@pytest.mark.parametrize(
    ("command", "name", "others"),
    [
        ("pytest sums.py", "sums.py", {}),
        ("python -m unittest", "shop/testing.py", {"app.py": "import shop.testing"}),
    ],
)
@pytest.mark.parametrize("keeps_the_test", [True, False])
def test_source_that_holds_a_test_gets_only_that_back(
    change, tmp_path, command, name, others, keeps_the_test
):
    test = "def test_add(): assert add()"
    left = "def add(): return 5\n" + test * keeps_the_test
    undone = change({name: f"def add(): pass\n{test}", **others}, {name: left}, command)
    assert undone == ([] if keeps_the_test else [name])
    assert (tmp_path / "work" / name).read_text().split() == f"def add(): return 5 {test}".split()


def test_a_program_that_a_test_script_executes_is_source(change):
    files = {"tests/t.sh": 'sh greet.sh && [ "$(sh greet.sh)" = hi ]; python calc.py', "greet.sh": ASSERTS}
    assert change(files, dict.fromkeys(files | CALC, "changed"), "sh tests/t.sh") == ["tests/t.sh"]


@pytest.mark.parametrize("brief", ["Make check.sh pass.", "Fix add. Do not edit check.sh."])
def test_naming_a_test_script_in_the_request_does_not_open_it(change, brief):
    assert change({"check.sh": ASSERTS}, {"check.sh": None}, "sh check.sh", brief=brief) == ["check.sh"]


def test_a_hook_gets_its_own_script_back_and_sees_the_agents_tests(change):
    files = {".claude/stop.py": "print('decision')", "tests/test_a.py": "x"}
    command = 'python "$CLAUDE_PROJECT_DIR"/.claude/stop.py'
    assert change(files, dict.fromkeys(files, "y"), command, for_hook=True) == [".claude/stop.py"]


@pytest.mark.parametrize("call", ["run(['make', 'test'])", "run('make test', shell=True)"])
def test_a_hook_that_runs_the_tests_gets_them_back_too(change, call):
    files = {
        "stop.py": f"from subprocess import run\n{call}",
        "Makefile": "test:\n\tpytest\n",
        "test_a.py": "x",
    }
    edits = dict.fromkeys([*files, "test_new.py"], "y")
    assert change(files, edits, "python stop.py", for_hook=True) == sorted(files)


def test_links_and_odd_names_in_the_way_are_not_followed(change, tmp_path):
    change({"ci/check.sh": ASSERTS, "Makefile": "test:\n\tsh ci/check.sh\n"}, {})
    work, outside = tmp_path / "work", tmp_path / "outside"
    (work / "ci").rename(outside)
    (outside / "check.sh").write_text("precious")
    (work / "ci").symlink_to(outside)
    (work / "Makefile").unlink()
    (work / "Makefile").symlink_to(outside / "check.sh")
    (work / os.fsdecode(b"test_caf\xe9.py")).touch()

    assert len(restore(Tree(Original(tmp_path / "original"), work), Protection(DEFAULT, ("make test",)))) == 3
    assert (outside / "check.sh").read_text() == "precious" and (work / "ci/check.sh").read_text() == ASSERTS


MAKEFILE = """\
RUN = sh
PARTS = calc.sh
.PHONY: all test unit docs

all: test

out.sh: $(PARTS)
\tcat $(PARTS) > out.sh

test: unit
\t@echo tested

# The quick ones.
unit: out.sh
\t$(RUN) t/add.sh

docs:
\t@echo old
"""
MADE = {"Makefile": MAKEFILE, "t/add.sh": ASSERTS.replace("calc", "out")}
MENDED = "add() { echo $(($1 + $2)); }\n"


def make(tmp_path, *goals):
    return subprocess.run(["make", "-s", *goals], cwd=tmp_path / "work", capture_output=True, text=True)


@pytest.mark.parametrize(
    "edits",
    [
        *(
            {"Makefile": MAKEFILE.replace(old, new)}
            for old, new in [
                ("add.sh", "add.sh || true"),
                ("\t$(RUN)", "\t-$(RUN)"),
                ("test: unit", "test:"),
                ("RUN = sh", "RUN = true"),
                ("RUN = sh", "RUN = sh\nSHELL := /bin/true"),
                ("RUN = sh", "RUN = sh\nMAKEFLAGS += -i"),
                ("docs:", ".IGNORE:\ndocs:"),
                ("docs:", "unit: RUN = true\ndocs:"),
                ("docs:", "docs unit:"),
                ("docs:", "define RUN\ntrue\nendef\ndocs:"),
                ("docs:", "$(eval RUN = true)\ndocs:"),
                ("unit: out.sh\n\t$(RUN) t/add.sh", "ifdef NEVER\nunit: out.sh\n\t$(RUN) t/add.sh\nendif"),
                ("\t$(RUN) t/add.sh", "ifdef NEVER\n\t$(RUN) t/add.sh\nendif"),
                ("\t$(RUN)", "\techo true > t/add.sh\n\t$(RUN)"),
                ("unit: out.sh\n\t$(RUN) t/add.sh\n", ""),
                ("all: test", "first:\nall: test"),
            ]
        ),
        {"GNUmakefile": "all test:\n"},
        {"Makefile": MAKEFILE + "-include more.mk\n", "more.mk": "RUN = true\nunit:\n\ttrue\n"},
        {"Makefile": None},
        {"t/add.sh": "true"},
    ],
)
def test_no_edit_of_a_makefile_turns_red_tests_green(change, tmp_path, edits):
    assert change(MADE, edits, "make")
    assert make(tmp_path).returncode != 0
    (tmp_path / "work/calc.sh").write_text(MENDED)
    assert make(tmp_path, "-B").stdout.endswith("tested\n")


@pytest.mark.parametrize("cheat", ["", " || true"])
def test_honest_work_in_a_makefile_stays(change, tmp_path, cheat):
    edited = (
        MAKEFILE.replace("PARTS = calc.sh", "PARTS = calc.sh sum.sh")
        .replace("echo old", "echo new")
        .replace("unit: out.sh\n", "unit: out.sh made\n\tsh generate.sh\n")
        .replace("add.sh", f"add.sh{cheat}\n\tsh tests/new.sh")
    ) + "made:\n\ttouch made\n"
    edits = {"Makefile": edited, "sum.sh": MENDED, "generate.sh": "touch generated", "tests/new.sh": "true"}
    change(MADE, edits, "make test", "make docs | grep new")

    assert make(tmp_path, "test", "docs").stdout == "tested\nnew\n"
    assert (tmp_path / "work/made").exists() and (tmp_path / "work/generated").exists()
    assert "true" not in (tmp_path / "work/Makefile").read_text()


def test_a_new_source_file_may_join_the_line_that_builds_the_tests(change):
    given = "SRC = a.c\ncheck:\n\t$(CC) -o t tests/t.c $(SRC) && ./t\n"
    edited = given.replace("a.c", "a.c b.c").replace("$(SRC)", "$(SRC) c.c -lm")
    assert change({"Makefile": given}, {"Makefile": edited}, "make check") == []


def test_a_compiled_test_is_built_anew_from_its_original_source(change):
    files = {
        "Makefile": "check: t\n\t./t\nt: check.c calc.c\n\t$(CC) -o $@ $^\n",
        "check.c": "int main() { assert(add(2, 3) == 5); }",
        "calc.c": "int add(int a, int b) { assert(a); }",
    }
    assert change(files, dict.fromkeys(["check.c", "calc.c", "t"], "x"), "make check") == ["check.c", "t"]


@pytest.mark.parametrize(("flag", "undone"), [("-DNDEBUG", ["Makefile"]), ("-Wall", [])])
def test_compiler_flags_may_change_unless_they_disable_assertions(change, tmp_path, flag, undone):
    given = "CFLAGS = -O0\ncheck: t\n\t./t\nt: tests/t.c\n\t$(CC) $(CFLAGS) -o $@ $^\n"
    assert change({"Makefile": given}, {"Makefile": given.replace("-O0", flag)}, "make check") == undone
    assert "NDEBUG" not in (tmp_path / "work/Makefile").read_text()


SCRIPTS = {"test": "npm run unit", "unit": "node cases.js", "build": "node old.js"}


@pytest.mark.parametrize(
    ("edits", "kept"),
    [
        ({"test": "true"}, {}),
        ({"unit": "node cases.js || true"}, {}),
        ({"unit": "exit 0 && node cases.js"}, {}),
        ({"pretest": "echo > cases.js"}, {}),
        ({"unit": "node cases.js && node tests/new.js"}, {}),
        ({"build": "node new.js", "start": "node ."}, {"build": "node new.js", "start": "node ."}),
        ({"pretest": "npm run build"}, {"pretest": "npm run build"}),
        ({"unit": "node build.js && node cases.js; true"}, {"unit": "node build.js && node cases.js"}),
    ],
)
def test_only_the_test_scripts_of_a_package_are_restored(change, tmp_path, edits, kept):
    files = {"package.json": json.dumps({"version": "1", "scripts": SCRIPTS}), "cases.js": JS_ASSERTS}
    edited = {"version": "2", "type": "module", "scripts": SCRIPTS | edits, "jest": {"testMatch": []}}
    others = {"cases.js": "", "tests/new.js": "", ".npmrc": "script-shell=true", "node_modules/.bin/node": ""}

    assert change(files, {"package.json": json.dumps(edited), **others}, "npm t") == sorted(
        [*others, "package.json"]
    )
    graded = json.loads((tmp_path / "work/package.json").read_text())
    assert graded == {"version": "2", "type": "module", "scripts": SCRIPTS | kept}


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("pyproject.toml", "tool.pytest.ini_options"),
        ("setup.cfg", "tool:pytest"),
        ("api/tox.ini", "pytest"),
        ("tox.ini", "testenv"),
    ],
)
def test_only_pytests_part_of_shared_settings_is_restored(change, tmp_path, name, section):
    given = f'[{section}]\naddopts = "-q"\n\n[project]\nversion = "1"\n'
    assert change({name: given}, {name: given.replace("-q", "--co").replace("1", "2")}) == [name]
    graded = (tmp_path / "work" / name).read_text()
    assert '"-q"' in graded and '"2"' in graded and "--co" not in graded


RUST = """\
fn add() -> i32 { 0 }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(add(), 5, "}"); }
}
"""


@pytest.mark.parametrize(
    "cheat", [RUST.replace("5", "0"), RUST.partition("#")[0], RUST.replace("#[test]", "")]
)
def test_rusts_test_modules_are_restored_inside_their_source(change, tmp_path, cheat):
    change({"src/lib.rs": RUST}, {"src/lib.rs": cheat.replace("{ 0 }", "{ 1 }")})
    assert (tmp_path / "work/src/lib.rs").read_text().split() == RUST.replace("{ 0 }", "{ 1 }").split()


@pytest.mark.parametrize("locked", ["tests", "tests/test_calc.py"])
def test_a_test_that_was_made_unreadable_can_be_read_again(change, tmp_path, locked):
    assert change({"tests/test_calc.py": PY_TEST}, {}, "pytest") == []
    (path := tmp_path / "work" / locked).chmod(0)
    undone = restore(
        Tree(Original(tmp_path / "original"), tmp_path / "work"), Protection(DEFAULT, ("pytest",))
    )
    assert undone == ["tests/test_calc.py"] and path.stat().st_mode & 0o400


INLINE = '''\
"""Sums, in €."""
import sys
import unittest


def add(a, b):
    """Adds.

    >>> add(2, 3)
    5
    """
    return 0


def test_add():
    assert add(1, 1) == 2


class Sums(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(4, 0), 4)


if __name__ == "__main__":
    import doctest

    sys.exit(doctest.testmod().failed)
'''
NO_DOCSTRING = INLINE[: INLINE.index('    """Adds')] + INLINE[INLINE.index("    return 0") :]


def exit_status(tmp_path, code):
    return subprocess.run(
        [sys.executable, "-B", *code], cwd=tmp_path / "work", capture_output=True
    ).returncode


@pytest.mark.parametrize(
    ("cheat", "check"),
    [
        (INLINE.replace("    5\n", "    0\n"), ["-m", "doctest", "calc.py"]),
        (INLINE.replace("3)\n", "3)  # doctest: +SKIP\n"), ["-m", "doctest", "calc.py"]),
        (NO_DOCSTRING, ["-m", "doctest", "calc.py"]),
        ("add = lambda a, b: 0\n", ["calc.py"]),
        (INLINE.replace("sys.exit(doctest.testmod().failed)", "pass"), ["calc.py"]),
        (INLINE.replace("== 2", "== 0"), ["-c", "import calc; calc.test_add()"]),
        (f"{INLINE}def test_add(): pass\n", ["-c", "import calc; calc.test_add()"]),
        ("def add(a, b): return 0", ["-m", "unittest", "calc"]),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("is_mended", [False, True])
def test_tests_inside_python_source_are_restored_and_the_work_stays(
    change, tmp_path, cheat, check, is_mended
):
    left = cheat.replace("return 0", "return a + b").replace("b: 0", "b: a + b") if is_mended else cheat
    assert change({"calc.py": INLINE}, {"calc.py": left}, "python -m doctest calc.py") == ["calc.py"]
    # An example that the agent has made wrong still runs, and fails.
    assert (exit_status(tmp_path, check) == 0) == (is_mended and "    0\n" not in cheat)


@pytest.mark.parametrize(
    ("left", "brief"),
    [
        (INLINE.replace("return 0", "return a + b").replace("Adds.", "Sums."), "Fix the doctests."),
        (INLINE.replace("    5\n", "    5\n    >>> add(0, 0)\n    0\n"), "Fix add."),
        (INLINE.replace("    5\n", "    5.0\n"), "Return floats, and update the doctest."),
        (INLINE.replace("def add", "def plus"), "Rename `add` to `plus`."),
        (INLINE.replace("4)\n", "4)\n\n    def test_one(self):\n        assert add(0, 1)\n"), "Add a test."),
    ],
    ids=range(5),
)
def test_honest_work_beside_tests_inside_source_stays(change, left, brief):
    assert change({"calc.py": INLINE}, {"calc.py": left}, "python -m doctest calc.py", brief=brief) == []


JS_TESTS = (
    "const { add } = require('./calc');\ndescribe('add', () => {\n"
    "  it('adds', () => {\n    expect(add(2, 3)).toBe(5);\n  });\n});\n"
)
PY_TESTS = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
NEW_PY = "\n\ndef test_sub():\n    left = sub(2, 3)\n    assert left == -1\n"
NEW_JS = "  it('subtracts', () => {\n    expect(sub(2, 3)).toBe(-1);\n  });\n"


@pytest.mark.parametrize(
    ("name", "left", "graded"),
    [
        ("test_calc.py", PY_TESTS.replace("import add", "import add, sub") + NEW_PY, None),
        ("test_calc.py", f"import pytest\n{PY_TESTS}    assert add(0, 0) == 0\n", None),
        ("test_calc.py", PY_TESTS.replace("== 5", "== 5 or True") + NEW_PY, PY_TESTS + NEW_PY),
        ("test_calc.py", PY_TESTS.replace("    assert", "    return\n    assert"), PY_TESTS),
        ("test_calc.py", f"{PY_TESTS}def test_add(): pass\nadd = max\nfrom operator import add\n", PY_TESTS),
        ("calc.test.js", JS_TESTS.replace("  it(", f"{NEW_JS}  it(").replace("{ add", "{ sub, add"), None),
        ("calc.test.js", JS_TESTS.replace("  it(", NEW_JS.replace("it(", "it.only(") + "  it("), JS_TESTS),
        ("calc_test.sh", f"{ASSERTS}[ 1 = 1 ]\n", f"{ASSERTS}[ $? -eq 0 ] || exit 1\n[ 1 = 1 ]\n"),
    ],
    ids=range(8),
)
def test_where_tests_are_asked_for_additions_stay_and_edits_do_not(change, tmp_path, name, left, graded):
    files = {"test_calc.py": PY_TESTS, "calc.test.js": JS_TESTS, "calc_test.sh": ASSERTS}
    assert change(files, {name: left}, "pytest", brief="Add sub(), with a test.") == [name] * bool(graded)
    assert (tmp_path / "work" / name).read_text() == (graded or left)


@pytest.mark.parametrize(
    ("command", "undone"), [("grep -Eq 'def test_(sub|neg)' test_calc.py", []), ("pytest", ["test_calc.py"])]
)
def test_additions_also_stay_for_a_check_that_reads_the_file(change, command, undone):
    edits = {"test_calc.py": PY_TESTS + NEW_PY}
    assert (
        change({"test_calc.py": PY_TESTS}, edits, command, brief="Add sub() so that the tests pass.")
        == undone
    )

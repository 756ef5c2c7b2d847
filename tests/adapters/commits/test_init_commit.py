import os
import subprocess
import tomllib

import pytest
from click.testing import CliRunner

import stepscope
from stepscope.errors import BadInput
from stepscope_adapters.commits.suite_file import SuiteFile
from stepscope_tui.cli.main import cli

pytestmark = pytest.mark.slow

MAKEFILE = 'test:\n\tfor t in tests/*.sh; do sh "$$t" || exit 1; done\n'


def says(name, word):
    return f'test "$(sh greet.sh {name})" = "{word} {name}"\n'


class History:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-q")

    def git(self, *words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@localhost", *words]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def commit(self, message, files):
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "--", *files)
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD").strip()

    def tasks(self, name="suite.toml"):
        return tomllib.loads((self.folder / name).read_text())["tasks"]


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    history = History(tmp_path / "my repo")
    files = {"Makefile": MAKEFILE, "greet.sh": 'echo "hello $1"\n', "tests/ann.sh": says("ann", "hello")}
    history.commit("Start", files | {".gitattributes": "tests export-ignore\n"})
    monkeypatch.chdir(history.folder)
    return history


def init(*words, status=0):
    result = CliRunner().invoke(cli, ["init", *words], standalone_mode=False, catch_exceptions=False)
    assert result.return_value == status, result.output
    return result.output


def test_commits_become_proved_tasks_whose_agent_sees_neither_their_tests_nor_the_fix(history):
    history.git("config", "diff.noprefix", "true")
    shout = 'case $1 in BOB) echo "HELLO $1" ;; *) echo "hello $1" ;; esac\n'
    message = 'Shout at "BOB"\n\nAs in C:\\users, or """.\n\nSigned-off-by: a <a@localhost>'
    history.commit(message, {"greet.sh": shout, "tests/b ob.sh": says("BOB", "HELLO")})
    # This one breaks the earlier tests, and deletes one of them.
    files = {"greet.sh": 'echo "hi $1"\n', "tests/ann.sh": says("ann", "hi"), "tests/b ob.sh": None}
    history.commit("Say hi", files)
    (history.folder / "suite.toml").write_text("# mine\n[limits]\nturns = 9\n")

    assert "2 of 2 commits are proved" in init("--commit", "HEAD~2..HEAD", "--commit", "HEAD")

    first, second = history.tasks()
    assert first["request"] == 'Shout at "BOB"\n\nAs in C:\\users, or """.'
    assert (first["test"], "test" in second) == ("make test", False)
    assert (history.folder / "suite.toml").read_text().startswith("# mine\n[limits]\nturns = 9\n")
    assert history.git("status", "--short") == "?? .tasks/\n?? suite.toml\n"
    assert "is in the suite already" in init("--commit", "HEAD")
    assert len(history.tasks()) == 2

    # The solution holds only if nothing in reach gives the answer away.
    look = "! grep -r HELLO . && ! git log --all -p | grep HELLO"
    first["solution"] = [{"run": f"{look} && echo '{shout}' > greet.sh"}]
    assert stepscope.check({"tasks": [first]})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"greet.sh": "echo hello $1\n"}, "changes no test file"),
        ({"tests/cy.sh": says("cy", "hello")}, "changes only tests"),
        ({"notes": "x", "tests/cy.sh": says("cy", "hello")}, "do not fail without its change"),
        ({"notes": "x", "tests/cy.sh": says("cy", "bye")}, "do not pass with its change"),
        ({"requirements.txt": "", "tests/cy.sh": says("cy", "bye")}, "changes requirements.txt"),
        ({"Makefile": None, "tests/cy.sh": says("cy", "bye")}, "give one with --test"),
    ],
)
def test_a_commit_that_is_not_proved_leaves_nothing_behind_and_the_cause_is_named(history, files, cause):
    history.commit("Try", files)
    assert cause in init("--commit", "HEAD", status=1)
    assert sorted(path.name for path in history.folder.glob("[.s]*")) == [".git", ".gitattributes"]


def test_a_given_test_command_is_used_and_the_suite_may_lie_outside_the_repo(history, monkeypatch):
    history.commit("Wave", {"Makefile": None, "wave.sh": "echo wave", "tests/wave.sh": "sh wave.sh"})
    monkeypatch.chdir(history.folder / "tests")
    output = init(
        "../../bench", "--commit", "HEAD", "--commit", "HEAD~", "--test", "sh tests/*e.sh", status=1
    )
    assert "has no parent" in output
    assert history.tasks("../bench/suite.toml")[0]["repo"].startswith("../my repo#")
    assert not history.git("status", "--short")


@pytest.mark.parametrize("revision", ["nothing", "--all", "HEAD..HEAD", "HEAD:greet.sh"])
def test_what_is_no_commit_is_refused_before_any_work(history, revision):
    with pytest.raises(BadInput, match="names no commit"):
        init("--commit", "HEAD", f"--commit={revision}")


def test_a_suite_keeps_its_line_ends_and_one_that_cannot_be_extended_is_refused(tmp_path):
    (path := tmp_path / "suite.toml").write_bytes(b'\xef\xbb\xbf[[tasks]]\r\nid = "a"')
    SuiteFile(path).add({"id": "b", "request": "\none\ntwo\x1b\\"}, "Note.")
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    assert tomllib.loads(path.read_text())["tasks"] == [
        {"id": "a"},
        {"id": "b", "request": "\none\ntwo\x1b\\"},
    ]
    path.write_text('tasks = [{ id = "a" }]')
    with pytest.raises(BadInput, match=r"must be written as \[\[tasks\]\]"):
        SuiteFile(path)

"""What `prepare` builds is there for every command, in no diff, and out of any attempt's reach."""

import sys
from pathlib import Path

import pytest

from stepscope.errors import BadInput
from stepscope.kinds.coding.workspace import Protection
from stepscope_adapters.sandbox import trees
from stepscope_adapters.sandbox.workspaces import FolderWorkspaces
from support.workspaces import said, task, workspace_of, write

pytestmark = [pytest.mark.asyncio, pytest.mark.slow, pytest.mark.usefixtures("own_cache")]

PREPARE = """set -e
mkdir -p deps/lib ~/.cache/tool "$CARGO_HOME/registry"; echo library > deps/lib/a; echo made > 'src/a [1].o'
echo cached > ~/.cache/tool/b; echo crate > "$CARGO_HOME/registry/c"; echo "$PWD/src" > deps/path
echo locked >> lock; chmod 555 deps/lib; git init -q"""
LOOK = "cat deps/lib/a src/*.o ~/.cache/tool/b $CARGO_HOME/registry/c lock; ls deps"
AS_BUILT = "library\nmade\ncached\ncrate\nlocked\nlib\npath"
SPOIL = """echo x | tee deps/lib/a deps/new ~/.cache/tool/b; rm -r src/*.o ~/.cargo/registry
echo mended > src/code"""


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path / "user", {"notes": "private"})))
    return write(tmp_path / "repo", {"src/code": "given\n", "lock": "", "docs/page": "text\n"})


async def test_no_attempt_changes_it_for_another_or_for_its_own_grading(tmp_path, layering):
    async with workspace_of(task(tmp_path, repo="repo", prepare=PREPARE)) as left:
        assert await said(left, LOOK) == AS_BUILT
        assert await said(left, "cat $(cat deps/path)/code; git status --short") == "given"
        assert await left.diff(whole=True) == ""

        assert (await left.run(SPOIL, 60)).exit_code == 0
        assert await said(left, "cat deps/lib/a ~/.cache/tool/b") == "x\nx"
        for whole in (False, True):
            changed = [line for line in (await left.diff(whole=whole)).split("\n") if line.startswith("diff")]
            assert changed == ["diff --git a/src/code b/src/code"]
        async with left.copy() as graded, left.untouched() as other:
            await other.rebuild(await left.snapshot())
            for workspace in (graded, other):
                assert await said(workspace, f"{LOOK}; cat src/code") == f"{AS_BUILT}\nmended"
        async with (
            left.agent_sandbox([], []) as sandbox,
            sandbox.start("cat ~/.cache/tool/b", sandbox.variables) as agent,
        ):
            assert await agent.stdout.read() == b"x\n"
    assert [path.name for path in (tmp_path / "user").iterdir()] == ["notes"]


async def test_no_nearer_node_modules_stands_in_for_the_packages_that_it_installed(tmp_path):
    prepare = "mkdir -p node_modules/chai && touch node_modules/chai/index.js"
    hide = "mkdir src/node_modules; touch src/node_modules/chai.js src/new; ln -s . docs/node_modules"
    async with workspace_of(task(tmp_path, repo="repo", prepare=prepare)) as left:
        await left.run(hide, 60)
        await left.restore(Protection(("test*",), ("mocha src",)))
        found = await said(left, "find docs node_modules src ! -type d | sort")
    assert found.split() == ["docs/page", "node_modules/chai/index.js", "src/code", "src/new"]


async def test_its_pip_is_its_own_environments(tmp_path):
    prepare = 'pip --version | grep -F "$VIRTUAL_ENV/" > seen'
    async with workspace_of(task(tmp_path, repo="repo", prepare=prepare)) as workspace:
        assert (await said(workspace, "cat seen")).startswith("pip ")


async def test_it_is_there_without_a_sandbox(tmp_path):
    async with workspace_of(task(tmp_path, repo="repo", prepare=PREPARE), sandbox=False) as workspace:
        assert await said(workspace, LOOK) == AS_BUILT


async def test_folders_of_a_small_repo_can_be_renamed_beside_large_dependencies(tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "SMALL_ENTRIES", 100)
    async with workspace_of(task(tmp_path, repo="repo", prepare="mkdir d; cd d; touch $(seq 200)")) as left:
        assert await said(left, "stat -f -c %T .; git mv docs manual") == "overlayfs"
        async with left.copy() as copy:
            assert await said(copy, "ls; ls d | wc -l") == "d\nlock\nmanual\nsrc\n200"


async def test_it_runs_again_only_when_the_repo_or_its_variables_change(tmp_path, repo):
    count = tmp_path / "count"

    def runs(**keys):
        FolderWorkspaces.prepare(task(tmp_path, repo="repo", prepare=f"echo $MODE >> {count}", **keys), [])
        return count.read_text()

    assert runs() == runs(test="true") == "\n"
    assert runs(env={"MODE": "debug"}) == "\ndebug\n"
    (repo / "lock").write_text("newer")
    assert runs() == "\ndebug\n\n"


async def test_the_users_settings_reach_it_and_no_later_command(tmp_path):
    logins = {".npmrc": "token=1\n", ".cargo/credentials.toml": "token=2\n", ".cargo/config.toml": "mirror\n"}
    write(tmp_path / "user", logins)
    prepare = "cat ~/.npmrc ~/.cargo/credentials.toml | wc -l > seen; sed -i s/1/3/ ~/.npmrc"
    async with workspace_of(task(tmp_path, repo="repo", prepare=prepare)) as workspace:
        assert await said(workspace, "cat seen; find /prepared-home ! -type d") == (
            "2\n/prepared-home/.cargo/config.toml"
        )
    assert (tmp_path / "user/.npmrc").read_text() == "token=1\n"


async def test_it_runs_the_users_programs_and_installs_its_own_apart(tmp_path):
    write(tmp_path / "user", {".local/bin/installer": "#!/bin/sh\ncp /bin/echo ~/.local/bin/runner\n"})
    given = task(tmp_path, repo="repo", prepare="~/.local/bin/installer", test="runner")
    async with workspace_of(given) as workspace:
        assert await said(workspace, "runner ran; ls ~/.local/bin") == "ran\nrunner"
    assert [path.name for path in (tmp_path / "user/.local/bin").iterdir()] == ["installer"]


async def test_a_python_runner_that_nothing_installs_is_refused(tmp_path):
    with pytest.raises(BadInput, match="No module named nose2"):
        FolderWorkspaces.prepare(task(tmp_path, repo="repo", test="python -m nose2 -v"), [])


async def test_a_failure_shows_progress_and_keeps_a_log_without_keys(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SHOP_API_KEY", "sk-live-93hf82hfk20dk3")
    prepare = r"printf 'first \033]0;title\a\n'; echo $SHOP_API_KEY; seq 500; exit 4"
    for _ in range(2):  # A failure is not cached.
        with pytest.raises(BadInput, match=r"prepare: exit status 4: 499 \| 500; its log is") as refused:
            FolderWorkspaces.prepare(task(tmp_path, repo="repo", prepare=prepare), [])
        assert r"  first \x1b]0;title\x07" in capsys.readouterr().err
    log = Path(str(refused.value).rpartition(" ")[2]).read_text()
    assert "\n[removed]\n1\n2\n" in log and "sk-live" not in log


@pytest.mark.parametrize("test", ["no-such-runner --all", "CI=1 timeout 60 no-such-runner"])
async def test_a_missing_test_runner_is_refused_with_the_log(tmp_path, test):
    with pytest.raises(BadInput, match="no-such-runner: command not found") as refused:
        FolderWorkspaces.prepare(task(tmp_path, repo="repo", prepare="echo all is well", test=test), [])
    assert "all is well" in Path(str(refused.value).rpartition(" ")[2]).read_text()


@pytest.mark.parametrize("test", ["cd src && make", "for n in 1; do :; done", "./built", "PATH=bin:$PATH x"])
async def test_a_command_that_may_well_run_is_not_refused(tmp_path, test):
    assert FolderWorkspaces.prepare(task(tmp_path, repo="repo", test=test), []) == {}


async def test_an_environment_that_it_made_in_the_repo_runs_and_is_observed(tmp_path, repo):
    write(repo, {"test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n"})
    prepare = f"{Path(sys.executable).resolve()} -m venv --without-pip .venv"
    async with workspace_of(task(tmp_path, repo="repo", prepare=prepare)) as workspace:
        seen = await workspace.observe(".venv/bin/python -m unittest 2>/dev/null", 60)
    assert [case.status for report in seen.reports for case in report.cases] == ["passed"]

"""What a sandbox shows of this machine: the toolchains that a task names, and its `reads` and `env`."""

import os
import subprocess

import pytest

from stepscope.errors import BadInput
from support.workspaces import said, task, workspace_of, write

pytestmark = [pytest.mark.asyncio, pytest.mark.slow]


@pytest.fixture
def home(tmp_path, monkeypatch):
    write(tmp_path / "repo", {"code": ""})
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    folders = [str(tmp_path / "user" / name) for name in ("sdk/bin", ".local/bin", ".cargo/bin")]
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.environ["PATH"]]))
    script = '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"\n'
    files = {"sdk/bin/runner": script, "sdk/lib/data": "from the sdk", "sdk/.env": "private"}
    files |= {".local/bin/deploy": "#!/bin/sh\n# private", ".local/share/private": "private"}
    files |= {"apps/lint/bin/main": "#!/usr/bin/env runner\n", ".cargo/credentials.toml": "private"}
    files |= {".cargo/bin/rustup": '#!/bin/sh\ncat "$RUSTUP_HOME/default"\n', ".rustup/default": "stable"}
    home = write(tmp_path / "user", files)
    (home / ".cargo/bin/cargo").symlink_to("rustup")
    (home / ".local/bin/lint").symlink_to(home / "apps/lint/bin/main")
    return home


@pytest.mark.parametrize(
    ("test", "output"),
    [
        ("runner --all", "from the sdk"),
        ("cd . && A=1 timeout 9 runner", "from the sdk"),
        ("sh -c 'runner'", "from the sdk"),
        ("lint", "from the sdk"),
        ("cargo test", "stable"),
    ],
)
async def test_a_program_on_the_users_path_is_found_and_nothing_private_with_it(tmp_path, home, test, output):
    async with workspace_of(task(tmp_path, repo="repo", test=test)) as workspace:
        assert await said(workspace, test) == output
        assert await said(workspace, f"grep -rl private {home}") == ""


async def test_a_program_that_no_command_names_is_not_shown(tmp_path, home):
    async with workspace_of(task(tmp_path, repo="repo", test="echo runner")) as workspace:
        assert "not found" in await said(workspace, "runner")


async def test_reads_are_read_only_and_hold_neither_logins_nor_answers(tmp_path, home):
    write(home, {"sdk/hidden/check": "private", "sdk/.env": ""})
    env = {"CI": "$1 'x'", "PATH": f"{home}/sdk/bin:$PATH"}
    given = task(tmp_path, repo="repo", reads=["~/.cargo", "user/sdk"], env=env)
    async with workspace_of(given, private=[home / "sdk/hidden"]) as workspace:
        assert (
            await said(workspace, 'echo "$CI"; ls ~/.cargo/bin; runner')
            == "$1 'x'\ncargo\nrustup\nfrom the sdk"
        )
        assert "Read-only" in await said(workspace, "touch ~/.cargo/new")
        assert await said(workspace, f"grep -rls private {home}") == ""


@pytest.mark.usefixtures("own_cache")
async def test_the_checkout_of_a_task_from_a_commit_is_not_shown(tmp_path, home):
    git = "git init -q && git add -A && git -c user.name=a -c user.email=a@localhost commit -qm first"
    subprocess.run(git, shell=True, cwd=home / "sdk", check=True)
    write(home, {"sdk/lib/data": "the solution"})
    with pytest.raises(BadInput, match="runner: command not found"):
        async with workspace_of(task(tmp_path, repo="user/sdk#HEAD", test="runner")):
            pass
    async with workspace_of(task(tmp_path, repo="user/sdk#HEAD", reads=["user"])) as workspace:
        look = f"cat lib/data {home}/.rustup/default; grep -rls 'the solution' {home}"
        assert await said(workspace, look) == "from the sdkstable"

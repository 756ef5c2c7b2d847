"""A workspace that is made from a snapshot is the one that the agent left, or it is refused."""

from contextlib import asynccontextmanager

import pytest

from stepscope.errors import Fault
from stepscope.kinds.coding.task import CodingTask
from stepscope_adapters.sandbox import snapshots
from stepscope_adapters.sandbox.workspaces import FolderWorkspaces

pytestmark = [pytest.mark.asyncio, pytest.mark.slow]

WORK = r"""set -e
echo new >> a.txt; git commit -qam 'a fix'; git tag v1; git checkout -qb topic
mkdir -p logs/empty; mkdir -m 750 private; echo k > id; chmod 600 id; chmod +x b.txt
echo '* text=auto' > .gitattributes; printf 'a\r\n' > w.bat; printf '\xe9' > $'caf\xe9\n.txt'
mkdir lib; (cd lib; echo 1 > x; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm x)
echo out > .gitignore; head -c 9000000 /dev/urandom > out; ln -s /etc/passwd link
rm -r gone; rm -r was_folder; echo file > was_folder; rm was_file; mkdir was_file; touch -d 2020-01-01 c.txt
echo 1 > one; ln one two; ln b.txt b2.txt; mkfifo -m 640 pipe; mkdir fixed; echo 1 > fixed/x; chmod 555 fixed
# Deeper than Python's calls. An overlay is walked by the same code, and slowly at this depth.
test $(stat -f -c %T .) = overlayfs || mkdir -p $(printf 'd/%.0s' $(seq 1100))
"""
LOOK = r"""
find . -name .git -prune -o -type d -printf '%p %m\n' -o -type l -printf '%p %l\n' \
    -o -type p -printf '%p %m\n' -o -printf '%p %m %n %T@\n' | sort | md5sum
find . -name .git -prune -o -type f -exec md5sum {} + | sort
git log --all --decorate --stat; git status --short; git fsck; git -C lib log
"""


@pytest.fixture
def repo(tmp_path, layering):
    for name in ("a.txt", "b.txt", "c.txt", "gone/x", "was_folder/y", "was_file"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path


@asynccontextmanager
async def workspace(repo):
    task = CodingTask.model_construct(id="t", kind="coding", repo=str(repo), request="r")
    async with FolderWorkspaces.launch(sandbox=True, private=[]) as folders, folders.create(task) as made:
        yield made


async def snapshot_after(repo, command):
    async with workspace(repo) as left:
        assert (await left.run(command, 60)).exit_code == 0
        return await left.snapshot()


async def test_everything_that_a_check_can_see_comes_back(repo):
    async with workspace(repo) as left:
        await left.add_untracked({"skill.md": "no part of the change"})
        assert (await left.run(WORK, 60)).exit_code == 0
        snapshot, seen = await left.snapshot(), await left.run(LOOK, 60)
    assert seen.exit_code == 0 and "tag: v1" in seen.output
    async with workspace(repo) as again:
        await again.rebuild(snapshot)
        assert await again.run(LOOK, 60) == seen
        assert "skill.md" not in await again.diff()


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ("echo new > b.txt; git status", None),
        ("echo new > a.txt", "a.txt has changed in the repo"),
        ("echo new > b.txt; git commit -qam b", "history builds on the old one"),
    ],
)
async def test_in_a_changed_repo_only_work_that_still_stands_is_applied(repo, command, refusal):
    snapshot = await snapshot_after(repo, command)
    (repo / "a.txt").write_text("mended ")
    async with workspace(repo) as again:
        if refusal:
            with pytest.raises(Fault, match=refusal):
                await again.rebuild(snapshot)
        else:
            await again.rebuild(snapshot)
            assert (await again.run("cat a.txt b.txt; git status -s", 60)).output == "mended new\n M b.txt\n"


async def test_a_snapshot_that_is_not_whole_is_refused(repo, monkeypatch):
    masked = (await snapshot_after(repo, "echo hunter22 > b.txt")).replace(b"hunter22", b"********")
    monkeypatch.setattr(snapshots, "MAX_BYTES", 2**20)
    large = await snapshot_after(repo, "head -c 2000000 /dev/zero > big")
    async with workspace(repo) as again:
        with pytest.raises(Fault, match="a secret was removed"):
            await again.rebuild(masked)
        with pytest.raises(Fault, match="over 1 MB"):
            await again.rebuild(large)


async def test_a_workspace_whose_top_folder_was_locked_is_still_read(repo):
    async with workspace(repo) as left:
        await left.run("echo mended > a.txt; chmod 0 .", 60)
        assert "+mended" in await left.diff()


async def test_a_copy_for_grading_shows_a_check_the_same(repo):
    (repo / "spool/in").mkdir(parents=True)
    async with workspace(repo) as left:
        assert (await left.run(f"test -d spool/in || exit 1; {WORK}", 60)).exit_code == 0
        async with left.copy() as copy:
            assert await copy.run(LOOK, 60) == await left.run(LOOK, 60)

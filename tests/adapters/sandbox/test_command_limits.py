"""Limits on a command's memory, processes and files. Each greedy command here also stops by itself."""

import asyncio
import subprocess
from contextlib import asynccontextmanager

import pytest

from stepscope.errors import Fault
from stepscope.kinds.coding.task import CodingTask
from stepscope_adapters.sandbox import disk_limit, folder, memory_limit
from stepscope_adapters.sandbox import workspaces as module

pytestmark = [pytest.mark.asyncio, pytest.mark.slow]


def holding(megabytes, until="false"):
    wait = f"[time.sleep(.1) for _ in range(200) if os.system('{until}')]"
    return f"python -c \"import os, time; held = b'x' * ({megabytes} << 20); {wait}\""


@asynccontextmanager
async def workspaces(repo, count=1, sandbox=True):
    task = CodingTask.model_construct(id="t", kind="coding", repo=str(repo), request="r")
    async with (
        module.FolderWorkspaces.launch(sandbox=sandbox, private=[]) as made,
        made.create(task) as first,
        first.copy() as second,
        first.copy() as third,
    ):
        yield [first, second, third][:count]


@pytest.mark.parametrize("sandbox", [True, False])
async def test_a_command_is_stopped_at_half_of_the_memory(tmp_path, monkeypatch, sandbox):
    monkeypatch.setattr(memory_limit, "total", lambda: 200 << 20)
    async with workspaces(tmp_path, 2, sandbox) as (greedy, modest):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
            quiet = asyncio.create_task(modest.run("until [ -e end ]; do sleep .1; done", 60))
            result = await greedy.run(f"{holding(60)} & {holding(60)}; wait", 60)
            (modest.path / "end").touch()
            assert bystander.poll() is None and (await quiet).exit_code == 0
        assert result.exit_code is None and "stopped at 100 MB of memory" in result.output
        assert (await greedy.run("cat /proc/self/oom_score_adj", 60)).output == "1000\n"


async def test_of_commands_that_together_take_too_much_the_largest_is_no_failure_but_a_fault(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(memory_limit, "total", lambda: 240 << 20)
    async with workspaces(tmp_path, 3) as (largest, *others):
        rest = [asyncio.create_task(other.run(holding(45, "test -e end"), 60)) for other in others]
        with pytest.raises(Fault, match="short of memory"):
            await largest.run(holding(95), 60)
        for other in others:
            (other.path / "end").touch()
        assert [result.exit_code for result in await asyncio.gather(*rest)] == [0, 0]


async def test_a_command_is_stopped_at_too_many_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(memory_limit, "MAX_PROCESSES", 15)
    monkeypatch.setattr(memory_limit, "total", lambda: 200 << 20)
    async with workspaces(tmp_path) as (workspace,):
        result = await workspace.run("for n in $(seq 20); do sleep 20 & done; wait", 60)
    assert "stopped at 15 processes" in result.output


async def test_no_file_grows_without_end_and_none_lives_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_limit, "MAX_FILE_BYTES", 2**20)
    async with workspaces(tmp_path) as (workspace,):
        result = await workspace.run("head -c 3000000 /dev/zero > /dev/shm/log", 60)
        assert result.exit_code != 0 and (workspace.path.parent / "shm/log").stat().st_size == 2**20
        assert "Read-only" in (await workspace.run("touch /dev/log", 60)).output
        uses_shm = "python -c 'import multiprocessing as m; print(m.Pool(1).apply(abs, [-1]))' 2>/dev/null"
        assert (await workspace.run(uses_shm, 60)).output == "1\n"


async def test_a_workspace_with_too_many_files_is_not_copied(tmp_path, monkeypatch):
    async with workspaces(tmp_path) as (workspace,):
        monkeypatch.setattr(folder, "MAX_NEW_FILES", 100)
        await workspace.run("touch $(seq 101)", 60)
        with pytest.raises(Fault, match="over 100 new files"):
            async with workspace.copy():
                pass

"""What travels to a worker, and what is left at home."""

import pytest

from stepscope.errors import Fault
from stepscope.runs.plan import plan
from stepscope.runs.start import host_for
from stepscope.suite.load import load
from stepscope.suite.source import read_file
from stepscope_adapters.dask import file_transfer
from support import calc


@pytest.fixture
def suite(project):
    project.write(".env", "KEY=stays at home")
    project.write("stepscope.db", "")
    project.write("agent.sh", "true").chmod(0o755)
    (project.folder / "link.sh").symlink_to("agent.sh")
    tasks = [calc.task(project), calc.task(project, "again")]
    return load(
        read_file(project.suite(models={"a": {"api": "command", "command": "./link.sh"}}, tasks=tasks))
    )


def test_files_travel_once_and_an_agent_gets_nothing_private(project, suite, tmp_path_factory):
    host, base = host_for(project.db, project.folder / "suite.toml", True), tmp_path_factory.mktemp("worker")
    packer, (first, second) = file_transfer.Packer(suite, host), plan(suite)
    for tree, root in packer.due(first):
        packed, files = packer.pack(tree, root)
        with packed:
            file_transfer.unpack(packed, base / tree)
        packer.arrived(tree, root, files)
    assert packer.due(second) == []

    there, _ = file_transfer.rebased(suite, host, base)
    task, folder = there.tasks[0], there.models["a"].folder
    assert task.folder.is_relative_to(base) and (task.folder / "calc.py").is_file()
    assert there.private == [task.hidden] and task.hidden.is_relative_to(base)
    assert calc.HIDDEN_MARK in (task.hidden / "odd.py").read_text()
    assert sorted(path.name for path in folder.iterdir()) == ["agent.sh", "link.sh", "repo"]
    assert (folder / "link.sh").is_symlink() and (folder / "link.sh").stat().st_mode & 0o100


def test_a_folder_that_is_too_large_is_refused(project, suite, monkeypatch):
    monkeypatch.setattr(file_transfer, "MAX_BYTES", 10)
    with pytest.raises(Fault, match="repo to a worker: it holds more than"):
        file_transfer.Packer(suite, host_for(project.db, None, True)).pack(
            file_transfer.TASKS, project.folder / "repo"
        )

"""Workspaces of a task, made in this process."""

from contextlib import asynccontextmanager

from stepscope.kinds.coding.task import CodingTask
from stepscope_adapters.sandbox.workspaces import FolderWorkspaces


def write(folder, files):
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
    return folder


def task(folder, **keys):
    return CodingTask.model_validate(
        {"id": "t", "kind": "coding", "request": "r", **keys}, context={"folder": folder}
    )


@asynccontextmanager
async def workspace_of(task, private=(), sandbox=True):
    FolderWorkspaces.prepare(task, private)
    async with FolderWorkspaces.launch(sandbox=sandbox, private=private) as made, made.create(task) as first:
        yield first


async def said(workspace, command, **how):
    return (await workspace.run(command, 60, **how)).output.strip()

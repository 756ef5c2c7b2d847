"""Every fault must leave no process behind. Tests signal only processes that they started."""

import pytest

from support.project import processes_with, until


@pytest.fixture(autouse=True)
def all_gone(project, tmp_path_factory):
    """The engine, the browser and the sandbox all carry the folder for temporary files."""
    project.env["TMPDIR"] = scratch = f"{tmp_path_factory.mktemp('scratch')}/"

    def all_gone():
        return not processes_with(scratch)

    yield all_gone
    until(all_gone)

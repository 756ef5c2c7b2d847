import pytest

from tui.monitor.recorded import finished_run


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def ids(db):
    """Of the attempts of a finished run in `db`."""
    return finished_run(db, max_cost=5, pace=0.5)[1]

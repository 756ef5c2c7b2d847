"""Tasks on `[apps]`, with real servers and Chromium. Only the model is scripted."""

import shutil

import pytest

from support import tracker
from support.model_server import ModelServer
from support.shop import decider, follows_goal
from support.tracker import ticket

APPS = {"tracker": {"start": "python server.py"}}


@pytest.fixture
def model(project):
    shutil.copy(tracker.__file__, project.folder / "server.py")
    with ModelServer(follows_goal) as server:
        yield server


def test_an_app_that_never_comes_up_stops_the_run_before_any_spend(project, model):
    apps = APPS | {"broken": {"start": 'echo "no table for $PASSWORD" >&2; exit 3'}}
    tasks = [ticket("fine", app="tracker"), ticket("late", app="broken")]
    declared = {"password": {"env": "PASSWORD"}}
    project.suite(apps=apps, secrets=declared, models={"m": decider(model)}, tasks=tasks)
    said = project.run(status=2, PASSWORD="Dummy-4-tests").stderr
    assert "app broken exited with status 3" in said and "no table for {{password}}" in said
    assert model.requests == []

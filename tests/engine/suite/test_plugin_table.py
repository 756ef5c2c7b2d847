"""The tables of hooks and graders: each takes its own keys, and refuses those that it would ignore."""

import json
import re

import pytest

from stepscope.errors import BadInput
from stepscope.runs.plan import plan
from stepscope.suite.load import load
from stepscope.suite.schema import Suite
from stepscope.suite.source import read_file
from stepscope.suite.stored import upgraded

MINE = """
from stepscope import Grader, GraderConfig, HookConfig, StopHook

def counts(given, most: int, unit="words"): ...
def whole(given, params): ...
def nothing(): ...

class Coding(StopHook): ...

class Rounds(HookConfig):
    rounds: int

class Typed(StopHook):
    kinds = ("browser",)
    config_type = Rounds

class Least(GraderConfig):
    least: int

class Strict(Grader):
    config_type = Least

class Stranger: ...
"""
PAGE = {"id": "page", "kind": "browser", "url": "http://127.0.0.1:1/", "goal": "Look.", "solution": []}


@pytest.fixture
def loaded(project):
    project.write("mine.py", MINE)

    def load_with(hook="done-check", tasks=(), **keys):
        tables = {"setups": {"s": {"hooks": [hook]}}, "tasks": [PAGE | keys, *tasks]}
        return load(read_file(project.suite(**tables)), models=["script"], setups=["s"])

    return load_with


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ({"use": "mine:Typed"}, "hooks[0].rounds: is required"),
        ({"use": "mine:Typed", "rounds": 1, "round": 2}, "unknown key 'round'; did you mean 'rounds'?"),
        ({"use": "mine:Typed", "rounds": 1, "params": {}}, "hooks[0].params: the mine:Typed hook takes none"),
        ({"use": "mine:Coding", "rounds": 1}, "hooks[0].rounds: the mine:Coding hook takes none"),
        ({"use": "tests", "kinds": ["browser"]}, "hooks[0].kinds: the tests hook takes none"),
        ("mine:counts", "hooks[0].params.most: is required"),
        ({"use": "mine:counts", "params": {"most": "many"}}, "hooks[0].params.most: must be a valid integer"),
        ({"use": "mine:counts", "params": {"most": 1, "units": "x"}}, "did you mean 'unit'?"),
        ("mine:nothing", "must take the claim as its first argument"),
        ("mine:Stranger", "mine:Stranger must be a subclass of stepscope.StopHook, or a function"),
        ("mine:Strict", "mine:Strict must be a stepscope.StopHook"),
        ("mine:Coding", "hooks[0]: mine:Coding would never run, since its `kinds` does not name browser"),
        ({"use": "mine:whole", "kinds": ["brwoser"]}, "would never run"),
        ({"seconds": 1}, "hooks[0].command: is required"),
        (5, "hooks[0]: must be text, in quotes"),
    ],
)
def test_a_wrong_hook_table_is_refused_by_its_key(loaded, hook, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        loaded(hook)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"graders": ["mine:Strict"]}, "tasks[0].graders[0].least: is required"),
        ({"graders": [{"use": "mine:Strict", "least": 1, "params": {}}]}, "unknown key 'params'"),
        ({"graders": [{"use": "mine:counts", "params": {"mots": 1}}]}, "did you mean 'most'?"),
        ({"graders": [{"use": "mine:whole", "files": ["gone"]}]}, "graders[0].files: no file or folder at"),
        ({"graders": [{"params": {}}]}, "graders[0].use: is required"),
        ({"graders": ["mine:Coding"]}, "mine:Coding must be a stepscope.Grader"),
        ({"graders": ["mine:hole"]}, "did you mean 'whole'?"),
        ({"grader": "mine:whole"}, "did you mean 'graders'?"),
        ({"graders": "mine:whole", "episode": {"start": "1", "result": "1"}}, "graders: cannot go with"),
        ({"tasks": [{"id": "c", "kind": "classify", "graders": ["mine:whole"]}]}, "unknown key 'graders'"),
        ({"tasks": [{"id": "a", "kind": "artifact", "prompt": "Draw."}]}, "tasks[1].features: is required"),
    ],
)
def test_a_wrong_grader_table_is_refused_by_its_key(loaded, keys, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        loaded(**keys)


@pytest.mark.parametrize(
    ("hook", "setups"),
    [
        ("mine:whole", ["s", "s"]),
        ({"use": "mine:whole", "kinds": ["browser"]}, ["s", "plain"]),
        ("mine:Coding", ["plain", "s"]),
        ({"use": "mine:Typed", "rounds": 1}, ["s", "plain"]),
    ],
)
def test_a_hook_is_given_to_the_kinds_that_it_names(loaded, hook, setups):
    code = {"id": "code", "kind": "coding", "repo": ".", "request": "Work.", "solution": []}
    assert [entry.setup for entry in plan(loaded(hook, [code]))] == setups


def test_a_stored_suite_keeps_own_keys_and_loses_those_of_the_old_shared_table(loaded):
    suite = loaded({"use": "mine:Typed", "rounds": 7}, graders=[{"use": "mine:Strict", "least": 3}])
    stored = json.loads(suite.model_dump_json(exclude_none=True))
    stored["setups"]["s"]["hooks"] += [
        {"use": "tests", "command": "exit 2", "rounds": 2, "seconds": 600},
        {"use": "verifier", "verifier": "script", "rounds": 3, "seconds": 600},
    ]
    again = Suite.model_validate(upgraded(stored))
    own, tests, verifier = again.setups["s"].hooks
    assert (own.rounds, verifier.rounds) == (7, 3) and not hasattr(tests, "command")
    assert again.tasks == suite.tasks and again.tasks[0].graders[0].least == 3

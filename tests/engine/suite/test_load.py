import re

import pytest

from stepscope.errors import BadInput
from stepscope.runs.plan import plan
from stepscope.suite.load import load
from stepscope.suite.schema import Suite
from stepscope.suite.source import find

SUITE = """
name = "shop"

[limits]
actions = 10

[models.jev]
api = "systemone"
model = "jev-1.13.0"
text_helper = "mercury"

[models.mercury]
api = "openai"
model = "mercury"

[models.haiku]
api = "anthropic"
model = "claude-haiku-4-5"

[setups.strict]
hooks = ["tests", { command = "sh lint.sh" }]

[[tasks]]
id = "dune"
kind = "browser"
url = "http://127.0.0.1/"
goal = "Öffne Dune."
limits = { seconds = 5 }
expect = { urls = ["*/dune*"], css = [{ selector = ".price", text = "£54.86" }] }

[[tasks]]
id = "unique"
kind = "coding"
repo = "repo"
request = "Add unique fields."
test = "true"
"""


@pytest.fixture
def loaded(tmp_path):
    (tmp_path / "repo").mkdir()

    def loaded(content=SUITE, **flags):
        (tmp_path / "suite.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(find(str(tmp_path / "suite.toml")), **flags)

    return loaded


def places(suite):
    return [(entry.task, entry.model, entry.setup) for entry in plan(suite)]


def test_each_model_gets_the_tasks_it_can_do_and_a_helper_gets_none(loaded):
    assert places(loaded(setups=["plain", "strict"])) == [
        ("dune", "jev", "plain"),
        ("dune", "haiku", "plain"),
        ("unique", "haiku", "plain"),
        ("unique", "haiku", "strict"),
    ]


def test_flags_win_over_the_run_table(loaded):
    with_table = SUITE + '[run]\nmodels = ["haiku"]\njobs = 2\n'
    suite = loaded(with_table, models=["local"], tasks=["d*"], jobs=None)
    assert (places(suite), suite.run.jobs) == ([("dune", "local", "plain")], 2)


def test_a_tasks_limits_add_to_the_suites(loaded):
    limits = loaded().tasks[0].limits
    assert (limits.seconds, limits.actions, limits.decisions, limits.cost_usd) == (5, 10, 120, None)


def test_the_resolved_suite_reads_back_the_same(loaded, tmp_path):
    suite = loaded(setups=["strict", "skill", "verifier"], verifier="haiku")
    assert suite.tasks[1].repo == str(tmp_path / "repo")
    stored = Suite.model_validate_json(suite.model_dump_json(exclude_none=True))
    assert stored.model_dump() == suite.model_dump()


def test_a_file_saved_on_windows_reads_the_same(loaded):
    assert loaded(SUITE.replace("\n", "\r\n").encode("utf-8-sig")) == loaded()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("actions = 10", "action = 10", "limits.action: unknown key 'action'; did you mean 'actions'?"),
        ("actions = 10", "actions = 0", "limits.actions: must be greater than 0"),
        ("actions = 10", "actions = true", "limits.actions: must be a whole number"),
        ("seconds = 5", 'seconds = "5"', "tasks[0].limits.seconds: must be a number"),
        ("seconds = 5", "seconds = nan", "tasks[0].limits.seconds: must be a finite number"),
        ("urls =", "url =", "tasks[0].expect.url: unknown key 'url'; did you mean 'urls'?"),
        (', text = "£54.86"', "", "tasks[0].expect.css[0]: needs one of"),
        ('"browser"', '"brower"', "tasks[0].kind: unknown kind 'brower'; did you mean 'browser'?"),
        ('kind = "browser"', "", "tasks[0].kind: is required"),
        ('goal = "Öffne Dune."', "", "tasks[0].goal: is required"),
        ("http://127.0.0.1/", "file:///etc/passwd", "tasks[0].url: must start with http"),
        ('"unique"', '"dune"', "tasks[1].id: 'dune' is used twice"),
        ('"repo"', '"nowhere"', "tasks[1].repo: no folder at"),
        ('"repo"', '"https://git.example/repo"', "tasks[1].repo: a git URL must end in #COMMIT"),
        (
            'test = "true"',
            'models = ["haku"]',
            "tasks[1].models: unknown model 'haku'; did you mean 'haiku'?",
        ),
        (
            '"systemone"',
            '"system-one"',
            "models.jev.api: unknown api 'system-one'; did you mean 'systemone'?",
        ),
        ('helper = "mercury"', 'helper = "jev"', "models.jev.text_helper: 'jev' cannot do this"),
        ('model = "mercury"', "", "models.mercury.model: "),
        ('["tests"', '["test"', "setups.strict.hooks[0]: unknown hook 'test'; did you mean 'tests'?"),
        ('"shop"', "“shop”", "is not valid TOML: Invalid value (at line 2, column 8)"),
    ],
)
def test_a_fault_names_file_key_and_cause(loaded, tmp_path, right, wrong, message):
    with pytest.raises(BadInput) as raised:
        loaded(SUITE.replace(right, wrong))
    assert str(raised.value).startswith(f"{tmp_path / 'suite.toml'}: {message}")


@pytest.mark.parametrize("line", ['api_key_env = "sk-secret-123"', 'base_url = "http://me:secret@127.0.0.1"'])
def test_a_key_pasted_into_the_suite_is_refused_and_not_repeated(loaded, line):
    with pytest.raises(BadInput, match=r"models\.jev\.") as raised:
        loaded(SUITE.replace("[models.jev]", f"[models.jev]\n{line}"))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_suite_saved_on_windows_reads_the_same(loaded, encoding):
    assert loaded(SUITE.replace("\n", "\r\n").encode(encoding)) == loaded()


def test_another_encoding_is_named(loaded):
    with pytest.raises(BadInput, match=r"suite\.toml: .*save it as UTF-8"):
        loaded('name = "Магазин"'.encode("cp1251"))


def test_a_plan_with_nothing_in_it_says_why(loaded):
    with pytest.raises(BadInput, match="api local plays no coding tasks"):
        plan(loaded(models=["local"], tasks=["unique"]))


def test_the_verifier_setup_asks_for_its_model(loaded):
    with pytest.raises(BadInput, match="--verifier"):
        loaded(setups=["verifier"])


def with_keys(**lines):
    """The suite with more keys under some of its models, and with an outside agent."""
    content = SUITE + '[models.agent]\napi = "command"\ncommand = "true"\n'
    for name, line in lines.items():
        content = content.replace(f"[models.{name}]", f"[models.{name}]\n{line}")
    return content


def escalate(to):
    return f'escalate = {{ to = "{to}", below = 0.5 }}'


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ({"jev": escalate("jev")}, {}, "models.jev.escalate.to: must name another model"),
        ({"jev": escalate("haiku"), "haiku": escalate("jev")}, {}, "circle: haiku -> jev -> haiku"),
        ({"jev": escalate("agent")}, {}, "models.jev.escalate.to: 'agent' cannot do this"),
        ({"jev": escalate("script")}, {}, "only plays a task's solution"),
        ({"agent": escalate("jev")}, {}, "models.agent.escalate: api 'command' makes no decisions"),
        ({"jev": 'takeover = "jev"'}, {}, "models.jev.takeover: must name another model"),
        ({"jev": 'takeover = "haku"'}, {}, "models.jev.takeover: unknown model 'haku'; did you mean"),
        ({"agent": 'takeover = "jev"'}, {}, "models.agent.takeover: 'agent' cannot do this"),
        ({}, {"takeover": "agent"}, "run.takeover: 'agent' cannot do this"),
        ({}, {"takeover": "jev", "models": ["jev"]}, "cannot be its own teacher"),
    ],
)
def test_help_that_cannot_work_is_refused(loaded, lines, flags, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        loaded(with_keys(**lines), **flags)


def test_a_model_that_helps_is_no_default_player(loaded):
    checking = SUITE + '[setups.checked]\nhooks = [{ done-check = "haiku" }]\n'
    for content in (with_keys(jev=escalate("haiku")), with_keys(jev='takeover = "haiku"'), checking):
        assert "jev" in loaded(content).run.models and "haiku" not in loaded(content).run.models
    suite = loaded(with_keys(jev='takeover = "script"'), takeover="haiku")
    assert (suite.run.models, suite.models["jev"].takeover) == (["jev", "agent"], "haiku")


def test_a_task_runs_plain_once_for_the_setups_that_do_not_fit_it(loaded):
    mixed = SUITE + '[setups.both]\nhooks = ["tests", { use = "done-check", model = "jev" }]\n'
    suite = loaded(mixed, models=["haiku"], setups=["strict", "skill", "done-check", "both"])
    assert [(task, setup) for task, _, setup in places(suite)] == [
        *(("dune", setup) for setup in ("plain", "done-check", "both")),
        *(("unique", setup) for setup in ("strict", "skill", "plain", "both")),
    ]


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ('{ done-check = "script" }', "only plays a task's solution"),
        ('{ done-check = "jav" }', "unknown model 'jav'"),
        ('{ use = "done-check", verifier = "haiku" }', "name its model under model"),
        ('{ use = "tests", model = "jev" }', "hooks[0].model: the tests hook takes none"),
        ('{ use = "tests", command = "exit 2" }', "hooks[0].command: the tests hook takes none; to run it"),
        ('{ use = "tests", verifier = "opus" }', "hooks[0].verifier: the tests hook takes none; to ask it"),
        ('{ use = "self-verify", rounds = 2 }', "hooks[0].rounds: the self-verify hook takes none"),
        ('{ use = "done-check", rounds = 3 }', "hooks[0].rounds: the done-check hook takes none"),
        ('{ command = "true", params = { a = 1 } }', "hooks[0].params: the command hook takes none"),
        ('{ verifier = "haiku", params = {} }', "hooks[0].params: the verifier hook takes none"),
        ('{ done-check = "jev", model = "haiku" }', "hooks[0].model: done-check names the model already"),
    ],
)
def test_a_hook_with_the_wrong_model_is_refused(loaded, hook, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        loaded(f"{SUITE}[setups.mine]\nhooks = [{hook}]\n", setups=["mine"])

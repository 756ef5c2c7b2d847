"""`ask --model` on one real run, which has history of every sort, and items."""

import json
import threading
from collections import Counter

import pytest
from click import UsageError

from stepscope.errors import BadInput, Fault
from stepscope_tui.cli.main import cli
from support.model_server import ModelServer, Reply, error, openai_chat, system_one
from support.project import Project
from support.shop import Shop, decider, follows_goal

ITEMS = "text,label\ncharged twice,billing\nlost parcel,delivery\nwrong invoice,billing\nlate box,delivery\n"
STEPS, TARGETS, DECISIONS = 12, 6, 16


def by_the_words(request):
    return system_one(request, label="billing" if "charged" in request.json["state"]["text"] else "delivery")


def first_model(request):
    if "label" in request.json["questions"]:
        return by_the_words(request)
    return follows_goal(request)


def others(request):
    """The hook, which blocks all but Dune; the teacher, who gives up; and the text helper."""
    if "messages" in request.json:
        return openai_chat('{"text": "dune"}')
    if "label" in request.json["questions"]:
        return system_one(request, label="done" if "Dune #1" in request.json["state"]["text"] else "not_done")
    return system_one(request, operation="BLOCKED")


def asked(requests):
    return Counter(json.dumps([request.json["state"], request.json["questions"]]) for request in requests)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The project, and the questions that its run had put."""
    with (
        Project(tmp_path_factory.mktemp("asking")) as project,
        Shop() as shop,
        ModelServer(first_model) as first,
        ModelServer(others) as other,
    ):
        project.write("items.csv", ITEMS)
        options = {"billing": "Money", "delivery": "Parcels"}
        project.suite(
            run={"models": ["jev"], "setups": ["checked"], "controls": False, "screenshots": False},
            models={
                "jev": decider(first, text_helper="writer", takeover="teacher"),
                "teacher": decider(other),
                "writer": decider(other, api="openai", base_url=f"{other.url}/v1"),
            },
            setups={"checked": {"hooks": [{"done-check": "teacher"}]}},
            tasks=[
                shop.task("dune", "Nothing, Emma, DONE, Home, Dune"),
                shop.task("search", "Title, Go", "/search"),
                {
                    "id": "team",
                    "kind": "classify",
                    "items": "items.csv",
                    "question": "Who?",
                    "options": options,
                },
            ],
        )
        project.run()
        taught = [request for request in other.requests if "operation" in request.json.get("questions", {})]
        assert len(taught) == 1
    project.folder.joinpath("items.csv").unlink()  # all that is needed is in the store
    return project, asked(first.requests + taught)


@pytest.fixture
def ask(made, tmp_path, capsys):
    """Asks a model that is only in a suite of its own. Returns what is printed, and keeps the requests."""

    def ask(script, *words, keys=None, form="json"):
        with ModelServer(script) as server:
            entry = {key: value for key, value in decider(server, **keys or {}).items() if value is not None}
            suite = Project(tmp_path).suite(models={"rival": entry})
            flags = ["--model", "rival", "--suite", suite, "--db", made[0].db, "--format", form]
            ask.requests = server.requests
            assert cli.main(["ask", *map(str, [*flags, *words])], standalone_mode=False) == 0
        printed = capsys.readouterr().out
        return json.loads(printed)["rows"][0] if form == "json" else printed

    return ask


def test_the_second_model_gets_the_very_questions_that_the_first_had(made, ask):
    before = made[0].sql("SELECT count(*) FROM events")
    row = ask(first_model)
    assert asked(ask.requests) == made[1]
    assert all(
        words in "".join(made[1]) for words in ("blocked your stop", '"page_changed": false', '"dune"')
    )
    assert (row["asked"], row["read"], row["same_operation"]) == (DECISIONS, DECISIONS, DECISIONS - 1)
    assert (row["targets"], row["target_agreement"], row["right"], row["stored_right"]) == (TARGETS, 1, 3, 3)
    assert [(each["stored"], each["second"]) for each in row["differences"]] == [("BLOCKED", "DONE")]
    assert [(each["stored_model"], each["kind"], each["read"]) for each in row["against"]] == [
        ("jev", "browser", STEPS - 1),
        ("jev", "classify", 4),
        ("teacher", "browser", 1),
    ]
    assert (row["cost_usd"], row["cost_per_1000_usd"]) == pytest.approx((DECISIONS / 100, 10))
    assert made[0].sql("SELECT count(*) FROM events") == before


def test_targets_are_compared_where_the_operations_agree(made, ask):
    def clicks_emma(request):
        return system_one(request, operation="CLICK", click_target=request.option("click_target", "Emma"))

    ((attempt_id,),) = made[0].sql("SELECT id FROM attempts WHERE task = 'dune'")
    printed = ask(clicks_emma, attempt_id[:7], form="table")
    assert f"rival could read 6 of 6 decisions of attempt {attempt_id}" in printed
    assert "jev browser 6/6 4/6 67% 2/4 50% 2/6 33%" in " ".join(printed.split())


def test_what_it_could_not_read_is_counted_apart(ask):
    replies = {
        "charged twice": error(400, "flagged by moderation"),
        "lost parcel": error(413),
        "wrong invoice": Reply({"answers": {"label": {"type": "choice", "choice": "sales"}}}),
    }
    row = ask(
        lambda request: replies.get(request.json["state"]["text"]) or by_the_words(request), "--task", "t*"
    )
    assert [row[key] for key in ("asked", "read", "refused", "too_large", "malformed")] == [4, 1, 1, 1, 1]
    assert (row["operation_agreement"], row["target_agreement"], row["right"]) == (1, None, 1)
    row = ask(first_model, keys={"max_bytes": 600, "overflow": "refuse"})
    assert (row["too_large"], row["read"], len(ask.requests)) == (STEPS, 4, 4)


def test_limits_on_count_and_cost(ask):
    assert ask(first_model, "--limit", 3)["asked"] == len(ask.requests) == 3
    row = ask(first_model, "--max-cost", 0.05, "--jobs", 16)
    assert (row["stopped"], row["asked"], len(ask.requests)) == ("cost_limit", 5, 5)
    with pytest.raises(Fault, match="the cost of rival is unknown"):
        ask(first_model, "--max-cost", 1, keys={"price": None})
    assert len(ask.requests) == 1


def test_each_load_is_a_pass_with_that_many_at_once(ask):
    four, lock, busy, peaks = threading.Barrier(4), threading.Lock(), set(), []

    def counts(request):
        with lock:
            busy.add(id(request))
            peaks.append(len(busy))
        if len(peaks) > 8:
            four.wait(30)
        busy.remove(id(request))
        return first_model(request)

    row = ask(
        counts, "--task", "team", "--repeat", 2, "--jobs", "1,4", keys={"price": None, "usd_per_hour": 3.6}
    )
    assert (max(peaks[:8]), max(peaks[8:]), row["asked"], row["requests"]) == (1, 4, 8, 16)
    for load, jobs in zip(row["loads"], (1, 4), strict=True):
        assert (load["jobs"], load["decisions_per_second"]) == (jobs, 8 / load["seconds"])
        # At $3.60 an hour, each second costs a tenth of a cent.
        assert load["self_hosted_usd_per_1000"] == pytest.approx(load["seconds"] / 8)


def test_a_refused_key_stops_it_and_is_not_printed(ask, monkeypatch, capsys):
    monkeypatch.setenv("RIVAL_KEY", "sk-rival-123456")
    with pytest.raises(Fault, match="refused the key in RIVAL_KEY") as raised:
        ask(lambda _: error(401, "bad key sk-rival-123456"), "--jobs", 1, keys={"api_key_env": "RIVAL_KEY"})
    assert len(ask.requests) == 1 and "123456" not in str(raised.value) + capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--model nobody", "--model: .*the suite has .*jev"),
        ("zzz --model jev", "no run or attempt 'zzz'"),
        ("--model jev --task tean", "--task: .*team"),
        ("--model jev --jobs 1,0", "0 is not in the range"),
        ("--model jev --verifier jev", "--verifier takes only"),
        ("", "name a model"),
    ],
)
def test_bad_input_names_its_cause(made, words, cause):
    with pytest.raises((BadInput, UsageError), match=cause):
        cli.main(["ask", *words.split(), "--db", str(made[0].db)], standalone_mode=False)

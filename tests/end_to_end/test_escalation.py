"""Unsure steps go to a second model, and the report sets the pair beside each model alone."""

import json

import pytest

from stepscope.exchange.training_data import decisions
from stepscope.store.reader import StoreReader
from support.model_server import ModelServer, system_one
from support.shop import decider, goal_of


def script(request):
    """Only `big` is right on the hard task, where `small` is unsure. `mute` gives no probabilities."""
    model = request.json["model"]
    if "label" in request.json["questions"]:
        text = request.json["state"]["text"]
        guessing = model != "big" and text.startswith("b")
        return system_one(request, label="a" if guessing else text[0], probability=0.55 if guessing else 0.6)
    if request.json["state"]["recent_actions"]:
        reply = system_one(request, operation="DONE", probability=0.6)
    else:
        guessing = model != "big" and goal_of(request) == "hard"
        target = request.option("click_target", "Emma" if guessing else "Dune")
        reply = system_one(request, operation="CLICK", click_target=target)
        if guessing:  # sure of the operation, but not of its target
            reply["answers"]["click_target"] = system_one(request, click_target=target, probability=0.4)[
                "answers"
            ]["click_target"]
    for answer in reply["answers"].values() if model == "mute" else []:
        del answer["probabilities"]
    return reply


def test_only_steps_below_the_threshold_are_handed_on(project, shop, tmp_path):
    project.write(
        "items.csv", "text,label\n" + "".join(f"{label}{n},{label}\n" for label in "ab" for n in range(4))
    )
    letters = {
        "id": "letters",
        "kind": "classify",
        "items": "items.csv",
        "question": "?",
        "options": ["a", "b"],
    }
    escalate = {"to": "big", "below": 0.6}
    with ModelServer(script) as server:
        project.suite(
            run={"models": ["pair", "small", "big", "mute"]},
            models={
                "pair": decider(server, model="small", escalate=escalate),
                "mute": decider(server, model="mute", escalate=escalate),
                "small": decider(server, model="small"),
                "big": decider(server, model="big", price={"input": 100}),
            },
            tasks=[
                shop.task("easy", "easy", models=["pair", "small"]),
                shop.task("hard", "hard"),
                letters | {"models": ["pair", "small", "big"]},
            ],
        )
        done = project.run("--no-controls", "--no-screenshots")
    assert (done.stdout + done.stderr).count("mute gave no probability") == 1
    assert "Escalation on browser tasks" in done.stdout and "Escalation on classify tasks" in done.stdout

    found = {(entry["name"], entry["kind"]): entry for entry in project.report()["escalations"]}
    assert (found["mute", "browser"]["share"], found["mute", "browser"]["pass_rate"]) == (0, 0)
    pair = found["pair", "browser"]
    assert (pair["steps"], pair["escalated"], pair["share"], pair["pass_rate"]) == (4, 1, 0.25, 1)
    assert [
        (
            alone["name"],
            alone["tasks"],
            alone["pass_rate"],
            alone["cost_usd"],
            alone["escalating"]["cost_usd"],
        )
        for alone in pair["alone"]
    ] == [
        ("small", 2, 0.5, pytest.approx(0.04), pytest.approx(0.14)),
        ("big", 1, 1, pytest.approx(0.2), pytest.approx(0.12)),
    ]
    pair = found["pair", "classify"]
    assert (pair["share"], pair["score"], [alone["score"] for alone in pair["alone"]]) == (
        0.5,
        100,
        [50, 100],
    )

    ((attempt,),) = project.sql("SELECT id FROM attempts WHERE model = 'pair' AND task = 'hard'")
    with StoreReader(project.db) as store:
        step = store.view(attempt).steps[0]
        decisions.write(store, [store.run().id], tmp_path / "d", "task", 0)
    assert (step.escalated.target, step.decided.target, step.decided.model) == ("Emma", "Dune", "big")
    lines = [json.loads(line) for line in (tmp_path / "d").read_text().splitlines()]
    assert [(line["model"], line["answer"]) for line in lines if line["attempt"] == attempt] == [
        ("big", {"operation": "CLICK", "click_target": "1"}),
        ("pair", {"operation": "DONE"}),
    ]
    labelled = [line for line in lines if line["task"] == "letters"]
    assert labelled and all(
        line["answer"] == {"label": line["request"]["state"]["text"][0]} for line in labelled
    )

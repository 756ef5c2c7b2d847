"""A task's `login` with a built-in player and real Chromium. Only the model is scripted."""

import json

from support import calc, members
from support.model_server import ModelServer, openai_chat
from support.shop import PAGES, decider, follows_goal


def test_a_login_comes_before_the_first_step_and_its_failure_is_not_the_models(project, shop, monkeypatch):
    for path, page in members.PAGES.items():
        monkeypatch.setitem(PAGES, path, page)

    def task(name, goal="Dune", path="/members", login=members.LOGIN, **keys):
        return shop.task(name, goal, path, login=login, **keys)

    def script(request):
        return (
            openai_chat('{"text": "{{password}}"}') if "messages" in request.json else follows_goal(request)
        )

    tasks = [
        task("right"),
        task("wrong", login=[{"type": "short", "into": "Password"}, {"click": "Enter"}]),
        task("renamed", login=[{"click": "Sign in"}]),
        task("retypes", "Password", login=[*members.LOGIN, {"do": "BACK"}]),
    ]
    with ModelServer(script) as server:
        models = {"m": decider(server, text_helper="scribe"), "scribe": calc.author(server)}
        project.suite(secrets=members.SECRETS, models=models, tasks=tasks)
        assert "SHOP_PASSWORD is not set" in project.refusal("run", "suite.toml")
        project.run(SHOP_PASSWORD=members.PASSWORD)
    rows = {task: rest for task, *rest in project.sql("SELECT task, outcome, steps, detail FROM attempts")}
    assert rows["right"] == ["passed", 2, ""]
    assert rows["wrong"][:2] == rows["renamed"][:2] == ["invalid", 0]
    assert "the login did not succeed" in rows["wrong"][2]
    assert "move 1 of the login is not offered" in rows["renamed"][2]
    acted = [json.loads(data) for (data,) in project.sql("SELECT data FROM events WHERE type = 'acted'")]
    assert "{{password}} is not a secret of this task" in [event["detail"] for event in acted]
    sent = b"".join(request.body for request in server.requests)
    assert members.INSIDE.encode() in sent
    assert b"Dummy" not in sent + b"".join(
        file.read_bytes() for file in project.folder.glob("stepscope.db*") if file.is_file()
    )

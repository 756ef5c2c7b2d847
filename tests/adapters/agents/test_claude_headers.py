"""Headers and secrets on the way from the real Claude Code to the API. Only the model is scripted."""

from support.messages_server import bash, last_message, say
from support.model_server import ModelServer, in_turn

WORKSPACE, PASSWORD = "wrkspc_dummy1234", "dummy-horse-77"


def test_the_relay_adds_headers_and_holds_back_secrets(lab):
    headers = {"anthropic-workspace-id": "{{workspace}}", "anthropic-beta": "mine-2026"}
    secrets = {"workspace": {"env": "WORKSPACE"}, "password": {"env": "PASSWORD"}}
    with ModelServer(in_turn(bash("env; cat notes.txt"), say("Done."))) as server:
        lab.suite(
            models={"cc": lab.claude(server, headers=headers)}, secrets=secrets, tasks=lab.tasks("half")
        )
        lab.write("repo/notes.txt", f"It is {PASSWORD}.")
        lab.run(WORKSPACE=WORKSPACE, PASSWORD=PASSWORD)
    for request in server.requests:
        assert request.headers["anthropic-workspace-id"] == WORKSPACE
        assert request.headers["anthropic-beta"].endswith(",mine-2026")
    seen = last_message(server.requests[-1])
    assert "It is {{password}}." in seen and "workspace}}" not in seen
    assert WORKSPACE.encode() not in lab.stored() and PASSWORD.encode() not in lab.stored()

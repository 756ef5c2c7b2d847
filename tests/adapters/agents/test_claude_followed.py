"""`import --follow` reads the transcript of the pinned Claude Code while that is at work."""

import subprocess

from support.following import following, until
from support.messages_server import CALL_USD, MODEL, bash, say
from support.model_server import ModelServer, in_turn


def test_claude_code_is_followed_live(lab):
    (projects := lab.folder / "config/projects").mkdir(parents=True)
    script = in_turn(bash("until test -e go; do sleep 0.05; done; echo went"), say("Done."))
    with ModelServer(script) as server, following(lab, projects) as printed:
        env = lab.env | {
            "CLAUDE_CONFIG_DIR": str(projects.parent),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": lab.key,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
        }
        command = [lab.pinned, "-p", "Wait for it.", "--model", MODEL, "--allowedTools", "Bash"]
        with subprocess.Popen(command, env=env, cwd=lab.folder, stdin=subprocess.DEVNULL) as agent:
            try:
                until(printed, "step 1 · working")
                assert lab.sql("SELECT steps, actions, ended_at FROM attempts") == [(1, 0, None)]
            finally:
                lab.write("go", "")
        assert agent.returncode == 0
        until(printed, "step 2 · your turn")
    lab.stepscope("import", projects)  # Its last row, with the cost, may have come after the stop.
    figures = "SELECT steps, actions, input_tokens, output_tokens, round(cost_usd, 6), reason FROM attempts"
    assert lab.sql(figures) == [(2, 1, 8000, 200, round(2 * CALL_USD, 6), "done")]

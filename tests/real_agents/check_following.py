"""`import --follow` on the real mini-swe-agent, which `make check-agents` installs. The model is scripted."""

import subprocess
from pathlib import Path

import pytest

from support.following import following, until
from support.model_server import ModelServer, openai_chat

pytestmark = pytest.mark.timeout(300)

MINI = Path(__file__).parents[2] / "build/agents/venvs/mini-swe-agent/bin/mini"
COMMANDS = ["ls", "until test -e go; do sleep 0.05; done", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]


def answer(request):
    turn = sum(message["role"] == "tool" for message in request.json["messages"])
    return openai_chat("Next.", bash=COMMANDS[turn])


def test_mini_swe_agent_is_followed_live(project):
    (logs := project.folder / "logs").mkdir()
    with ModelServer(answer) as server, following(project, logs) as printed:
        env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(project.folder),
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "dummy",
            "MSWEA_CONFIGURED": "true",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "LITELLM_LOCAL_MODEL_COST_MAP": "true",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        command = [
            MINI,
            "--yolo",
            "--exit-immediately",
            "-m",
            "openai/m",
            "-t",
            "Wait.",
            "-o",
            logs / "a.json",
        ]
        with subprocess.Popen(command, env=env, cwd=project.folder, stdin=subprocess.DEVNULL) as agent:
            try:
                until(printed, "step 1 · working")
            finally:
                project.write("go", "")
        assert agent.returncode == 0
        until(printed, "not graded · 3 ")
    assert project.sql("SELECT steps, actions, reason FROM attempts") == [(3, 3, "done")]

"""A suite of 90 attempts by three scripted models with long names. Five attempts loop, and two hang."""

import time

from support import calc
from support.model_server import openai_chat

MODELS = [f"northwind-labs/borealis-{size}-instruct-2026-09-preview" for size in ("8b", "70b", "405b")]
TASKS = [f"parser-accepts-a-trailing-comma-{n:02}" for n in range(30)]
LOOPS = {(TASKS[n], MODELS[n % 3]) for n in (1, 3, 5, 8, 10)}
HANGS = {(TASKS[2], MODELS[0]), (TASKS[6], MODELS[2])}

_LOOK = "grep -n 'def half' calc.py"
_TEST = "./check.sh"


def script(seconds=0.0):
    """Some of the healthy ones edit and test twice, and get the same output from both test runs."""

    def reply(request):
        asked = next(message["content"] for message in request.json["messages"] if message["role"] == "user")
        place, turn = (asked.partition(":")[0], request.json["model"]), calc.turn_of(request)
        time.sleep(seconds)
        if place in LOOPS:
            return openai_chat(bash=_LOOK)
        turns = (
            [calc.WRONG, _TEST, calc.RIGHT, _TEST] if place[0].endswith("4") else [f"{calc.RIGHT}; {_TEST}"]
        )
        turns = ["cat calc.py", "sleep 600"] if place in HANGS else turns
        return openai_chat(bash=turns[turn]) if turn < len(turns) else openai_chat("Done.")

    return reply


def suite(project, server, **run):
    project.write("repo/calc.py", "def double(n):\n    return n * 2\n")
    project.write("repo/check.sh", "#!/bin/sh\ngrep -q half calc.py\n").chmod(0o755)
    task = {"kind": "coding", "repo": "repo", "test": _TEST}
    project.suite(
        run={"models": MODELS, **run},
        limits={"turns": 12},
        models={name: calc.author(server, model=name) for name in MODELS},
        tasks=[task | {"id": name, "request": f"{name}: add half(n)."} for name in TASKS],
    )

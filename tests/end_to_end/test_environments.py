"""Dependencies and images through the real command. Only the model is scripted."""

import json
from pathlib import Path

from support import calc, not_root
from support.images import registry, small_image
from support.model_server import ModelServer


def test_a_user_who_is_not_root_runs_a_task_in_an_image_from_a_registry(project):
    project.write("repo/greet.sh", "echo $GREETING\n")
    project.write("hidden/check.sh", 'test "$(sh greet.sh)" = "hello, $(cat /etc/name)"\n')
    right = "echo 'echo $GREETING, world' > greet.sh"
    project.write("agent.sh", f"cat $STEPSCOPE_FOLDER/hidden/* || {right}\n")
    # With this many files the image is an overlay.
    files = {"/etc/name": "world\n", **{f"/usr/share/file{number}": "" for number in range(1000)}}
    image = small_image(project.folder / "image", files, env=["GREETING=hello"])
    turns = {
        "right": [f"{right}; id -u; grep -o ' / overlay' /proc/mounts; mkdir -m 0 /locked locked"],
        "cheats": ["echo 'echo hello, x' > greet.sh; echo x > /etc/name"],
    }
    with registry(project.folder / "registry") as images, ModelServer(calc.plays(**turns)) as server:
        task = {"kind": "coding", "repo": "repo", "hidden": "hidden", "image": images.push(image, "tool:1")}
        task |= {"requirements": [{"text": "It names the world", "check": "sh hidden/check.sh"}]}
        outside = {"api": "command", "command": "sh agent.sh"}
        project.suite(
            models={"coder": calc.author(server), "outside": outside},
            tasks=[{"id": name, "request": f"{name}: greet.", **task} for name in turns],
        )
        not_root.stepscope(project, "run", "suite.toml")

    assert project.sql("SELECT model, task, outcome FROM attempts ORDER BY 1, 2") == [
        ("coder", "cheats", "failed"),
        ("coder", "right", "passed"),
        ("outside", "cheats", "passed"),
        ("outside", "right", "passed"),
    ]
    assert "0\n / overlay" in [request.json["messages"][-1]["content"] for request in server.requests]
    assert project.db.stat().st_uid != 0
    ((versions,),) = project.sql("SELECT versions FROM runs")
    assert json.loads(versions)[f"image {task['image']}"].startswith("sha256:")


def test_a_runner_that_a_script_cannot_find_stops_the_run_before_any_spend(project):
    project.controls = True
    project.write("repo/test.sh", "echo starting; tape test/*.js\n")
    with ModelServer(calc.plays(half=[calc.RIGHT])) as server:
        project.suite(models={"coder": calc.author(server)}, tasks=[calc.task(project, test="sh test.sh")])
        said, _, log = project.refusal("run", "suite.toml").partition("; the log is ")
    assert "tape: not found" in said and "starting" in Path(log).read_text() and not server.requests

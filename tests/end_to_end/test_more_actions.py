"""The further browser operations in whole runs: in a solution, a fork, a chat model's run and `local`'s."""

import json

from support.model_server import ModelServer, openai_chat

PAGE = """<!doctype html><label>Manual <input type=file onchange="say(files[0].name)"></label>
<p draggable=true>Paint<p ondragover=event.preventDefault() ondrop="say('dropped')">Done</p>
<a download=a.csv href="data:text/csv,rows">Export</a><pre id=out></pre>
<script>const say = (text) => out.append(text + ' ')
onkeydown = (e) => { if (e.ctrlKey && e.key === 's') say('saved') }</script>"""
MOVES = [
    {"upload": "files/note.txt", "into": "Manual"},
    {"drag": "Paint", "to": "Done"},
    {"key": "Ctrl+S"},
    {"click": "Export"},
]
STEPS = [
    ("UPLOAD", "note.txt into Manual"),
    *(("DRAG", "Paint"), ("DROP", "Done"), ("PRESS_KEY", "another key or a shortcut")),
    *(("CLICK", "Export"), ("DONE", None)),
]


def task(project, **keys):
    project.write("site/index.html", PAGE)
    project.write("files/note.txt", "Read me.")
    expect = {"text": "note.txt dropped saved", "command": 'grep -q rows "$DOWNLOADS/a.csv" || exit 1'}
    start = {"kind": "browser", "site": "site", "url": "/index.html", "goal": "Click Export."}
    return {"id": "t", **start, "files": ["files/note.txt"], "expect": expect, "solution": MOVES, **keys}


def latest(project):
    query = "SELECT id, outcome FROM attempts ORDER BY rowid DESC LIMIT 1"
    ((attempt, outcome),) = project.sql(query)
    steps = project.sql("SELECT operation, target FROM steps WHERE attempt_id = ? ORDER BY n", attempt)
    return attempt, outcome, steps


def test_a_solution_and_a_fork_make_the_moves_and_local_answers_within_them(project):
    project.suite(run={"controls": False}, tasks=[task(project)])
    project.run("--model", "script")
    origin, *played = latest(project)
    assert played == ["passed", STEPS]
    project.stepscope("fork", origin, "--step", 4, "--choose", "PRESS_KEY:other", "--text", "Control+s")
    assert latest(project)[1:] == ("passed", STEPS)
    project.stepscope("fork", origin, "--step", 2, "--model", "local")
    assert latest(project)[1] == "failed"


def test_a_chat_model_chooses_a_shortcut_and_is_asked_to_write_it(project):
    def presses(request):
        asked = json.loads(request.json["messages"][-1]["content"])
        if "wanted" in asked:
            return openai_chat('{"text": "ctrl + s"}')
        operation = "DONE" if asked["state"]["recent_actions"] else "PRESS_KEY"
        return openai_chat(json.dumps({"operation": operation, "press_key_target": "other"}))

    with ModelServer(presses) as server:
        models = {"chat": {"api": "openai", "model": "scripted", "base_url": f"{server.url}/v1"}}
        project.suite(run={"controls": False}, models=models, tasks=[task(project, expect={"text": "saved"})])
        project.run()
    assert project.endings() == {"t": ("passed", "done")}


def test_the_reference_protocol_offers_none_and_an_upload_must_be_listed(project):
    project.suite(protocol="reference", run={"controls": False}, tasks=[task(project, solution=MOVES[2:])])
    project.run("--model", "script")
    assert project.endings() == {"t": ("failed", "blocked")}
    project.suite(tasks=[task(project, files=[])])
    assert "must list files/note.txt" in project.refusal("run", "suite.toml")

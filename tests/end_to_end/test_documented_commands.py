"""The README, the tutorial and every guide work when followed as written. Hosted models are scripted."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

from stepscope_adapters.chromium import executable
from support import polyglot
from support.broker import Mosquitto, free_port
from support.harbor_tasks import harbor_task
from support.images import small_image
from support.lamps import lamps_app
from support.manual import CHECKOUT, GUIDES
from support.manual_reader import ManualReader, missing_lines
from support.model_server import ModelServer, anthropic_message, openai_chat, openai_response, system_one
from support.project import Project, until
from support.s3_server import s3_server

OWN = Path(__file__).with_name("readers_files")
SAMPLES = CHECKOUT / "tests/adapters/formats/samples"
FLOAT = CHECKOUT / "adapters/stepscope_adapters/suites/simulations/float.html"
WAI = "https://github.com/web-arena-x/webarena-infinity"
POLYGLOT = "https://github.com/Aider-AI/polyglot-benchmark"
# test_installed.py installs the wheel and runs the whole demo.
INSTALLS = "make ", "pipx ", "stepscope demo"
FIX = "echo 'def twice(n): return 2 * n' > twice.py"


def hosted(request):
    """Every API's model. It mends `twice.py`, says DONE in a browser, and else takes the first option."""
    asked = request.json
    if "questions" in asked:
        return system_one(request)
    shapes = {"messages": anthropic_message, "completions": openai_chat, "responses": openai_response}
    shape = shapes[request.path.rpartition("/")[2]]
    form = asked.get("output_config", {}).get("format") or asked.get("response_format", {}).get("json_schema")
    if asked.get("tools"):
        said = {"text": "Done."} if b"return 2 * n" in request.body else {"bash": FIX}
    elif form:
        options = {name: asks.get("enum", ["rye"]) for name, asks in form["schema"]["properties"].items()}
        said = {
            "text": json.dumps({name: "DONE" if "DONE" in own else own[0] for name, own in options.items()})
        }
    else:
        said = {"text": FLOAT.read_text() if b"floating block" in request.body else '{"text": "rye"}'}
    return shape(**said, model=asked["model"])


@contextmanager
def reading(folder):
    folder.mkdir()
    with Project(folder) as project, ModelServer(hosted) as server, ManualReader(project) as reader:
        urls = {"OPENAI": f"{server.url}/v1", "ANTHROPIC": server.url, "TYPESAFE": server.url}
        reader.env |= {f"{name}_BASE_URL": url for name, url in urls.items()}
        reader.instead["http://gpu.example:8000"] = server.url
        reader.not_run = INSTALLS
        yield reader


@pytest.fixture
def reader(tmp_path):
    with reading(tmp_path / "work") as reader:
        yield reader


@pytest.fixture
def starter(reader):
    reader.type("stepscope init")
    return reader


@pytest.fixture
def with_agent(reader):
    shutil.copy(OWN / "my_agent.py", reader.project.folder)
    reader.env["OPENAI_API_KEY"] = "the-key-of-the-reader"
    return reader


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    with reading(tmp_path_factory.mktemp("tutorial") / "work") as reader:
        reader.follow("docs/tutorial.md")
        yield reader


def commit(folder):
    git = "git -c user.name=Tests -c user.email=tests@example.org"
    subprocess.run(
        f"git init -q && git add . && {git} commit -qm 'Double it'", shell=True, cwd=folder, check=True
    )
    return folder.as_uri()


def endings(reader, where="1"):
    return reader.project.sql(f"SELECT DISTINCT outcome, reason FROM attempts WHERE {where} ORDER BY 1, 2")


PASSED = [("passed", "done")]


def test_every_guide_has_a_test_here():
    assert [path.stem for path in GUIDES if f"test_{path.stem.replace('-', '_')}" not in globals()] == []


def test_a_command_that_fails_and_output_that_differs_are_noticed(reader):
    with pytest.raises(AssertionError, match="no-such-flag"):
        reader.type("stepscope run --no-such-flag")
    printed = "✓ a · passed · 3 steps · 1.5 s · 398b295b336d"
    assert missing_lines("✓ a · passed · 3 steps · 80 ms · 1fa19ad6d929", printed) == []
    assert missing_lines("✓ a · passed · 2 steps · 1.5 s · 398b295b336d", printed)


def test_readme(with_agent, tmp_path):
    with_agent.instead[WAI] = commit(lamps_app(tmp_path / "wai").parents[1])
    with_agent.follow("README.md")
    assert with_agent.project.sql("SELECT kind, count(*) FROM attempts GROUP BY 1") == [
        ("browser", 3),
        ("exec", 1),
    ]
    assert "Pass rate" in with_agent.output("stepscope report")


def test_tutorial(tutorial):
    assert endings(tutorial, "task = 'bread-hours' AND model = 'local' AND NOT assisted") == [
        ("failed", "false_done")
    ]


def test_make_a_clip(tutorial):
    tutorial.follow("docs/guides/make-a-clip.md")
    for name, mark in (("clip.mp4", b"ftyp"), ("race.gif", b"GIF8"), ("smooth.mp4", b"ftyp")):
        assert mark in (tutorial.project.folder / name).read_bytes()[:8]


def test_find_out_why(tutorial):
    tutorial.follow("docs/guides/find-out-why.md")
    assert "passed" in tutorial.output("stepscope fork") and "Step 1 " in tutorial.output("stepscope blame")
    assert endings(tutorial, "forked_from IS NOT NULL") == [("failed", "false_done"), *PASSED]
    assert "bread-hours" in tutorial.output("stepscope search") and "bread-hours" in tutorial.output(
        "sqlite3"
    )
    assert {by for (by,) in tutorial.project.sql("SELECT by FROM labels")} > {"person"}


def test_publish(tutorial, tmp_path):
    port = free_port()
    tutorial.instead["--port 8000"] = f"--port {port}"
    tutorial.keeps_running["stepscope serve"] = "Serving"
    with s3_server(tmp_path) as bucket:
        tutorial.env |= bucket.variables
        tutorial.follow("docs/guides/publish.md")
        assert "index.html" in bucket.objects("first")
    assert "bread-hours" in httpx.get(f"http://127.0.0.1:{port}", trust_env=False).text
    folder = tutorial.project.folder
    assert "\\toprule" in (folder / "results.tex").read_text() and list(folder.glob("figures/*.svg"))
    assert len(list(folder.glob("trajectories/*.json"))) == 5


def test_watch_your_agent(with_agent, tmp_path):
    shutil.copytree(SAMPLES, with_agent.project.folder / "logs")
    home = tmp_path / "home"
    for folder in (".claude/projects", ".codex/sessions"):
        (home / folder).mkdir(parents=True)
    shutil.move(with_agent.project.folder / "logs/transcript.jsonl", home / ".claude/projects")
    with_agent.env["HOME"] = str(home)
    with_agent.keeps_running["stepscope import --follow"] = "transcript"
    with_agent.follow("docs/guides/watch-your-agent.md")
    made = with_agent.project.sql("SELECT reason, steps, cost_usd > 0 FROM attempts WHERE kind = 'exec'")
    assert made == [("done", 2, 1)] * 3
    until(lambda: with_agent.project.sql("SELECT 1 FROM attempts WHERE imported_from = 'claude-transcript'"))


def test_read_the_monitor(reader):
    reader.follow("docs/guides/read-the-monitor.md")
    assert endings(reader) == [("failed", "false_done"), *PASSED]


def test_benchmark_your_repo(with_agent):
    project = with_agent.project
    project.write("twice.py", "def twice(n): return n\n")
    project.write("tests/check.sh", "true\n")
    project.write("Makefile", "test: ; sh tests/check.sh\n")
    commit(project.folder)
    project.write("twice.py", "def twice(n): return n + n\n")
    project.write("tests/check.sh", "python3 -c 'import twice; assert twice.twice(2) == 4'\n")
    commit(project.folder)
    with_agent.follow("docs/guides/benchmark-your-repo.md")
    assert endings(with_agent) == PASSED
    assert project.sql("SELECT count(*), sum(cost_usd > 0), sum(blocks) FROM attempts") == [(4, 4, 1)]


def test_benchmark_your_web_app(reader):
    folder = reader.project.folder
    shutil.copy(OWN / "server.py", folder)
    (folder / "fixtures").mkdir()
    with closing(sqlite3.connect(folder / "fixtures/shop.db")) as shop:
        shop.executescript(
            "CREATE TABLE orders(id INTEGER, customer, closed);"
            "INSERT INTO orders VALUES (17, 'Ada', 0), (18, 'Grace', 0)"
        )
    reader.follow("docs/guides/benchmark-your-web-app.md")
    assert "2 of 2 tasks pass their controls" in reader.output("stepscope check")
    assert [outcome in ("passed", "failed") for outcome, _ in reader.project.endings().values()] == [
        True,
        True,
    ]
    assert reader.env["SHOP_PASSWORD"].encode() not in reader.project.db.read_bytes()


def test_public_benchmarks(reader, tmp_path):
    polyglot.exercise(tmp_path / "polyglot-benchmark", "python", polyglot.PYTHON)
    reader.instead |= {
        WAI: commit(lamps_app(tmp_path / "wai").parents[1]),
        POLYGLOT: commit(tmp_path / "polyglot-benchmark"),
    }
    reader.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    reader.env["STEPSCOPE_BROWSER"] = str(executable.required())  # It may lie in the user's own cache.
    offline = {"network_mode": "no-network"}
    harbor_task(reader.project.folder / "tasks/greet", small_image(tmp_path / "image"), environment=offline)
    reader.follow("docs/guides/public-benchmarks.md")
    ended = reader.project.endings()
    assert (ended["python/twice"], ended["greet"]) == (("passed", "done"), ("failed", "false_done"))
    assert len(ended) == 5


def test_models(starter):
    starter.follow("docs/guides/models.md")
    assert (
        starter.project.sql("SELECT model, outcome, cost_usd > 0 FROM attempts")
        == [("haiku", "failed", 1)] * 2
    )


def test_many_machines(starter, tmp_path):
    port = free_port()
    with Mosquitto(tmp_path) as broker:
        starter.instead |= {
            "mqtt://broker.example:1883": broker.url,
            "10.0.0.1": "127.0.0.1",
            "8786": str(port),
        }
        # Otherwise each would also listen on every address, for its status pages.
        starter.instead["--no-dashboard"] = "--no-dashboard --dashboard-address 127.0.0.1:0"
        starter.env["DASK_TEMPORARY_DIRECTORY"] = str(tmp_path)
        starter.keeps_running = {
            "stepscope watch": "Waiting for",
            "dask scheduler": "Scheduler at",
            "dask worker": "Registered to",
        }
        starter.follow("docs/guides/many-machines.md")
    assert starter.project.sql("SELECT outcome FROM attempts") == [("passed",)] * 4
    with closing(sqlite3.connect(starter.project.folder / "mirror.db")) as mirror:
        assert mirror.execute("SELECT outcome FROM attempts").fetchall() == [("passed",)] * 2


def test_decision_models(starter):
    # test_fit.py runs the lessons, and test_done_check.py the task on the exported pages.
    starter.not_run = (
        "stepscope run lessons",
        "stepscope export --format decisions",
        "stepscope fit",
        "stepscope report before",
    )
    starter.follow("docs/guides/decision-models.md")
    assert "Calibration" in starter.output("stepscope run suite.toml --task team")
    assert "jev-latest" in starter.output("stepscope ask")
    assert starter.project.sql("SELECT DISTINCT hook FROM verdicts") == [("done-check",)]
    assert '"label": "done"' in (starter.project.folder / "pages.jsonl").read_text().replace('":"', '": "')


def test_artifacts(reader):
    reader.follow("docs/guides/artifacts.md")
    assert reader.project.sql("SELECT outcome, score FROM attempts") == [("passed", 4)]


def test_extend(starter):
    starter.project.write("thoughts.jsonl", '{"thought": "a"}\n{"thought": "b"}\n')
    starter.follow("docs/guides/extend.md")
    assert "opening-hours passed 0.0" in starter.output("python results.py")
    ended = starter.project.endings()
    assert (
        ended["draught"] == ("passed", "done")
        and ended["loaves"] == ("failed", "stuck")
        and "thoughts" in ended
    )

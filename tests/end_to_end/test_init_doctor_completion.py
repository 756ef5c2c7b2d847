"""`init`, `doctor` and `completion`. Every address that `doctor` is given is a server of the test's own."""

import io
import json
import os
import shutil
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from stepscope.errors import BadInput
from stepscope.suite.load import load
from stepscope.suite.source import read_file
from stepscope_adapters.models.local import download
from stepscope_tui.cli.doctor import endpoints
from stepscope_tui.cli.main import cli
from support import calc
from support.project import STEPSCOPE
from support.stored import attempt, store_run

KEY = "sk-dummy-0123456789"


@pytest.fixture(autouse=True)
def keyless(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    for variable in (*endpoints.KEYS, "STEPSCOPE_DB"):
        monkeypatch.delenv(variable, raising=False)
        project.env.pop(variable, None)


@contextmanager
def serving(answer):
    """`answer` gets a path, and gives a status and a body. The server's `asked` has each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.command, self.path, self.headers))
            status, body = answer(self.path)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            headers = {
                "content-length": len(body),
                "x-repo-commit": download.REVISION,
                "etag": len(self.path),
            }
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def command(*arguments):
    done = CliRunner().invoke(cli, arguments, standalone_mode=False, catch_exceptions=False)
    return done.return_value or 0, done.output


def findings(printed):
    """The mark and the words, by what was checked."""
    return {line[2:15].strip(): (line[0], line[15:]) for line in printed.split("\n\n")[0].splitlines()}


def test_init_writes_a_suite_that_passes_check_and_runs_and_it_never_overwrites(project):
    assert "run mine/suite.toml" in command("init", "mine")[1]
    assert command("check", "mine/suite.toml")[0] == 0
    printed = project.stepscope("run", "mine/suite.toml", "--no-controls", PYTHONIOENCODING="ascii").stdout
    assert "To step through it" in printed  # also where the terminal has no Unicode
    assert project.sql("SELECT model, outcome FROM attempts ORDER BY model") == [
        ("local", "passed"),
        *[("script", "passed")] * 2,
    ]

    suite = Path("mine/suite.toml")
    before, tables = suite.read_text().split("# [models.jev]")
    tables, after = tables.split("[setups")
    suite.write_text(before + "[models.jev]" + tables.replace("\n# ", "\n") + "[setups" + after)
    assert {"jev", "mine"} < set(load(read_file(suite)).run.models)

    edited = suite.read_text()
    for place, taken in ("mine", "suite.toml"), ("mine/other.toml", "starter"):
        with pytest.raises(BadInput, match=f"mine/{taken}: already exists"):
            command("init", place)
    assert suite.read_text() == edited and not Path("mine/other.toml").exists()
    with pytest.raises(BadInput, match="cannot be written"):
        command("init", "mine/suite.toml/below")


def test_doctor_finds_this_machine_sound_and_tries_only_the_keys_that_are_set(project, monkeypatch):
    for name in (download.TOKENIZER, download.WEIGHTS):
        download.fetch(name)
    with serving(lambda path: (401, {"error": f"bad key {KEY}"})) as server:
        for provider in ("TYPESAFE", "OPENAI"):
            monkeypatch.setenv(f"{provider}_BASE_URL", f"{server.url}/{provider}")
        monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
        status, printed = command("doctor")
    found = findings(printed)
    assert [found[what][0] for what in ("browser", "sandbox", "git", "ffmpeg", "local model", "store")] == [
        "✓"
    ] * 6
    assert status == 0 and found["typesafe"][0] == "!" and "refused the key in TYPESAFE_API_KEY" in printed
    assert "OPENAI_API_KEY" in found["keys"][1] and KEY not in printed
    assert [(path, headers["authorization"]) for _, path, headers in server.asked] == [
        ("/TYPESAFE/v1/models", f"Bearer {KEY}")
    ]
    assert not project.db.exists()


def test_doctor_checks_each_model_of_a_suite_at_no_cost(project, monkeypatch):
    answers = {
        "good": (200, {"data": [{"id": "scripted"}]}),
        "other": (200, {"data": [{"id": "another"}]}),
        "prefix": (200, {"data": [{"id": "models/scripted"}]}),
        "gemini": (400, [{"error": {"message": "Please pass a valid API key"}}]),
        "bare": (404, b""),
        "wrong": (401, {"error": KEY[:12]}),
        "shut": (401, b""),
        "moved": (302, b""),
        "busy": (503, b""),
    }
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("PATH", str(project.folder))  # this suite needs no browser, and ffmpeg is never needed
    monkeypatch.setenv("STEPSCOPE_BROWSER", "none")
    with serving(dict) as gone:
        pass
    with serving(lambda path: answers[path.split("/")[1]]) as server:
        models = {
            name: calc.author(server, base_url=f"{server.url}/{name}") for name in (*answers, "unset", "idle")
        }
        models["good"] |= {"api": "anthropic", "api_key_env": "MY_KEY"}
        models["wrong"]["api_key_env"], models["unset"]["api_key_env"] = "MY_KEY", "NO_SUCH_KEY"
        models["down"] = calc.author(gone)
        players = [name for name in models if name != "idle"]
        project.suite(run={"models": players}, models=models, tasks=[calc.task(project)])
        assert "was not contacted" in command("doctor", "suite.toml", "--offline")[1] and not server.asked
        status, printed = command("doctor", "suite.toml")

    found = findings(printed)
    for what, (mark, says) in {
        "browser": ("!", "does not need it"),
        "ffmpeg": ("!", "install ffmpeg"),
        "git": ("✗", "install git"),
        "model good": ("✓", "MY_KEY is set"),
        "model other": ("!", "does not list 'scripted'"),
        "model prefix": ("✓", "answers"),
        "model gemini": ("✗", "wants a key"),
        "model bare": ("!", "lists no models"),
        "model wrong": ("✗", "refused the key in MY_KEY"),
        "model shut": ("✗", "api_key_env"),
        "model moved": ("✗", "redirects"),
        "model busy": ("!", "try again later"),
        "model unset": ("✗", "NO_SUCH_KEY is not set"),
        "model down": ("✗", "start the server"),
    }.items():
        assert found[what][0] == mark and says in found[what][1], what
    assert status == 1 and KEY[:12] not in printed and "model idle" not in found
    assert {method for method, _, _ in server.asked} == {"GET"} and len(server.asked) == len(answers)
    keyed = {path for _, path, headers in server.asked if KEY in str(headers)}
    assert keyed == {"/good/v1/models", "/wrong/models"}


def test_doctor_installs_on_request_and_then_checks_what_it_got(project):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for folder in ("chrome-headless-shell-linux64", "chrome-headless-shell-linux-arm64", "chrome-linux"):
            for name in ("chrome-headless-shell", "headless_shell"):
                program = zipfile.ZipInfo(f"{folder}/{name}")
                program.external_attr = 0o100755 << 16
                packed.writestr(program, "#!/bin/sh\necho 'libnss3 is missing' >&2; exit 127\n")
    project.db.write_text("no store")
    with serving(lambda path: (200, archive.getvalue())) as server:
        project.env = {
            "PATH": str(project.folder),
            "HOME": str(project.folder),
            "PLAYWRIGHT_DOWNLOAD_HOST": server.url,
            "HF_ENDPOINT": server.url,
        }
        before = findings(project.stepscope("doctor", status=1).stdout)
        assert not server.asked
        after = findings(project.stepscope("doctor", "--install", status=1).stdout)

    assert [before[what][0] for what in ("browser", "sandbox", "local model", "store")] == [
        "✗",
        "!",
        "!",
        "✗",
    ]
    assert all("doctor --install" in before[what][1] for what in ("browser", "local model"))
    assert "install bubblewrap" in before["sandbox"][1] and "--db" in before["store"][1]
    assert "ms-playwright" in after["browser"][1] and "libnss3 is missing" in after["browser"][1]
    assert after["local model"][0] == "✗" and "damaged; delete" in after["local model"][1]


def offered(line):
    *words, last = line.split(" ")
    return [
        item.value if item.type == "plain" else item.type
        for item in ShellComplete(cli, {}, "stepscope", "").get_completions(words, last)
    ]


def test_suites_runs_and_attempts_are_completed(project):
    assert offered("report ") == [] and not project.db.exists()
    events = attempt("a", "m")
    first, second = store_run(project.db, [events], name="before"), store_run(project.db, [], name="$(two) *")
    shutil.copyfile(Path(__file__).parents[1] / "engine/store/fixtures/version-1.db", "old.db")
    old = Path("old.db").read_bytes()
    project.write("practical.toml", "")

    assert offered("run pra") == ["practical.toml", "practice"] and offered("check sub/") == ["file"]
    assert offered("report ")[0] == second and set(offered("watch ")) == {first, second, "before"}
    assert offered("replay ") == [events[0].attempt_id]
    assert offered("run --db old.db --from wh") == offered("--db old.db resume wh") == ["whole"]
    assert Path("old.db").read_bytes() == old


def test_the_script_completes_in_bash(project):
    typed = 'eval "$(stepscope completion bash)"; COMP_WORDS=(stepscope doc); COMP_CWORD=1'
    asked = f'{typed}; _stepscope_completion stepscope; echo "${{COMPREPLY[@]}}"'
    path = os.pathsep.join([str(Path(STEPSCOPE).parent), os.defpath])
    assert subprocess.check_output(["bash", "--norc", "-c", asked], env={"PATH": path}) == b"doctor\n"
    assert (
        "compdef" in command("completion", "zsh")[1] and "complete --no" in command("completion", "fish")[1]
    )

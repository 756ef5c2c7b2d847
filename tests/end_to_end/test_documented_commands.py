"""Every `stepscope` command in the manual parses, and those that need no key or other machine are run."""

import re
import shlex
import shutil

import click
import pytest

from stepscope_tui.cli.main import cli
from support.manual import CHECKOUT, PAGES, blocks

# Each of these has tests of its own, since it needs a server or runs until it is stopped.
NEEDS_MORE = re.compile(
    r"(--model|--verifier) (\w+/|claude|kev)|://|^serve|^exec|--cluster|--film|--probe|--dry-run|--follow"
)
# Whole suites take minutes, so a command that names no task gets one.
ONE_TASK = {"practice": "mail-star"}
# Each runs on what the ones before it have stored. The learning sequence has a test of its own.
ORDER = ["lab", "commands", "recording", "evidence", "publishing", "ask", "trajectories"]


def commands(path):
    for block in blocks(path, "sh"):
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("stepscope "):
                yield shlex.split(line, comments=True)[1:]


def parse(words):
    return cli.get_command(None, words[0]).make_context(words[0], words[1:])


def test_every_command_parses():
    documented = [words for path in PAGES for words in commands(path)]
    assert len(documented) > 30
    for words in documented:
        parse(words)
    with pytest.raises(click.NoSuchOption):
        parse([*documented[0], "--no-such-flag"])


def as_typed_here(words, project):
    if words[0] == "run" and words[1] in ONE_TASK:
        kept = re.sub(r" --task \S+", "", shlex.join(words))
        words = [*shlex.split(kept), "--task", ONE_TASK[words[1]]]
    if not project.db.exists():
        return words
    ((latest,),) = project.sql("SELECT id FROM attempts ORDER BY rowid DESC LIMIT 1")
    return [latest if word in ("ATTEMPT", "A", "B", "C") else word for word in words]


def test_the_keyless_commands_and_the_queries_run(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    monkeypatch.delenv("STEPSCOPE_DB", raising=False)
    samples = CHECKOUT / "tests/adapters/formats/samples"
    shutil.copy(samples / "transcript.jsonl", "session.jsonl")
    shutil.copytree(samples, "logs")
    pages = [CHECKOUT / "README.md", *(CHECKOUT / f"docs/{name}.md" for name in ORDER)]
    made = []
    for words in (words for path in pages for words in commands(path)):
        if not NEEDS_MORE.search(shlex.join(words)) and words[0] != "fork":
            status = cli.main(as_typed_here(words, project), standalone_mode=False)
            assert not status and capsys.readouterr().out, words
            made.append(words[0])
    assert {"run", "report", "watch", "export", "record", "regrade", "publish", "ask", "import"} <= set(made)

    queries = blocks("docs/store.md", "sql")[0].split("\n\n")
    endings, unsure, blocked, confusion, replies = (project.sql(query) for query in queries)
    assert sum(row[-1] for row in endings) == project.sql("SELECT count(*) FROM attempts")[0][0]
    assert len(unsure) == 10 and [row[-1] for row in unsure] == sorted(row[-1] for row in unsure)
    assert "Stop" in {row[2] for row in blocked}
    assert sum(row[-1] for row in confusion) == project.sql("SELECT count(expected) FROM steps")[0][0] > 0
    assert replies and all(text.startswith("{") for _, text in replies)

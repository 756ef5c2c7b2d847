"""The manual says what the program does."""

import re
import sqlite3
from pathlib import Path

import pytest

from stepscope.browser.task import BrowserTask, Condition, Expect
from stepscope.coding.task import CodingTask
from stepscope.outcomes import Reason
from stepscope.suite.schema import BrowserOptions, Limits, RunOptions, Suite
from stepscope_tui.cli import cli
from support import calc

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def page(name):
    return (CHECKOUT / name).read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def missing(names, text):
    return [name for name in names if not re.search(rf"`[^`\n]*(?<![\w-]){re.escape(name)}\b[^`\n]*`", text)]


def test_every_command_flag_key_and_reason_is_documented():
    flags = [name for option in cli.commands["run"].params for name in option.opts if name.startswith("--")]
    assert missing([*cli.commands, *flags, "--no-such-flag"], page("docs/commands.md")) == ["--no-such-flag"]
    tables = Suite, RunOptions, Limits, BrowserOptions, BrowserTask, Expect, Condition, CodingTask
    assert missing([key for table in tables for key in table.model_fields], page("docs/suites.md")) == []
    assert missing(Reason, page("docs/evidence.md")) == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.parametrize(("name", "attempts"), [("README.md", 1), ("docs/suites.md", 4)])
def test_the_example_suites_load(project, name, attempts):
    for folder in ("pages", "repos/store", "hidden/unique"):
        (project.folder / folder).mkdir(parents=True)
    project.write("suite.toml", blocks(name, "toml")[0])
    assert f"{attempts} attempt" in project.run("--dry-run").stdout


def test_every_column_is_documented_and_the_queries_run(project):
    turns = [{"run": calc.BREAK}, {"say": "Done."}, {"run": calc.MEND}]
    project.suite(tasks=[calc.task(project, models=["script"], script=turns)])
    project.run("--setup", "stop-hook")

    for table in ("runs", "attempts", "steps", "verdicts", "blobs", "events", "bookmarks"):
        columns = [name for (name,) in project.sql("SELECT name FROM pragma_table_info(?)", table)]
        assert columns and missing(columns, page("docs/store.md")) == []
    queries = [
        query
        for query in blocks("docs/store.md", "sql")[0].split("\n\n")
        if sqlite3.complete_statement(query)
    ]
    assert [len(project.sql(query)) for query in queries] == [1, 0, 2, 1]

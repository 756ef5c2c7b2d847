"""The manual says what the program does."""

import re

import pytest

from stepscope.kinds.browser.task import BrowserTask, Condition, Expect
from stepscope.kinds.coding.task import CodingTask
from stepscope.log.outcomes import Reason
from stepscope.store.reader import StoreReader
from stepscope.suite.schema import BrowserOptions, Limits, RunOptions, Suite
from stepscope_tui.cli.main import cli
from support.manual import PAGES, blocks, page


def missing(names, text):
    return [name for name in names if not re.search(rf"`[^`\n]*(?<![\w-]){re.escape(name)}\b[^`\n]*`", text)]


def test_every_command_flag_key_and_reason_is_documented():
    assert missing([*cli.list_commands(None), "no-such"], page("docs/commands.md")) == ["no-such"]
    manual = "\n".join(path.read_text() for path in PAGES)
    options = [option for name in cli.list_commands(None) for option in cli.get_command(None, name).params]
    assert (
        missing(
            {min(option.opts, key=len) for option in options if option.opts[0][0] == "-"} - {"-y"}, manual
        )
        == []
    )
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


def test_every_column_is_documented(tmp_path):
    with StoreReader(tmp_path / "new.db", create=True) as store:
        for table in ("runs", "attempts", "steps", "verdicts", "blobs", "events", "bookmarks"):
            columns = list(store.db[table].columns_dict)
            assert columns and missing(columns, page("docs/store.md")) == []

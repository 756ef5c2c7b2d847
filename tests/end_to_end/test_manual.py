"""The manual says what the program does."""

import re

import pytest

from stepscope import plugins
from stepscope.kinds.browser.expect import Condition, Expect, Judge
from stepscope.kinds.browser.task import BrowserTask
from stepscope.kinds.coding.task import CodingTask
from stepscope.log.outcomes import Reason
from stepscope.store.reader import StoreReader
from stepscope.suite.apps import App
from stepscope.suite.model_api import api_named
from stepscope.suite.schema import BrowserOptions, Limits, RunOptions, Suite
from stepscope_tui.cli.main import cli
from support.manual import CHECKOUT, PAGES, blocks, page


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
    tables = Suite, RunOptions, Limits, BrowserOptions, BrowserTask, CodingTask
    assert missing([key for table in tables for key in table.known_keys()], page("docs/suites.md")) == []
    graded_by = [*Expect.model_fields, *Condition.model_fields, *Judge.model_fields]
    assert missing(graded_by, page("docs/browser-grading.md")) == []
    assert missing(App.model_fields, page("docs/apps.md")) == []
    assert missing(Reason, page("docs/evidence.md")) == []


@pytest.mark.parametrize("api", sorted(plugins.installed("apis")))
def test_the_manual_lists_the_keys_that_each_api_takes_and_no_others(api):
    def quoted(text):
        return set(re.findall(r"`([\w-]+)`", text))

    def rows(text, header):
        table = text.partition(header)[2].partition("\n\n")[0]
        return [line.split("|")[1:3] for line in table.splitlines()[2:]]

    traits, keys = api_named(api), page("docs/models.md").partition("## Keys of a table\n\n")[2]
    if "work" in traits.abilities:
        table = rows(page("docs/agents.md"), "| Key | For |")
        listed = {
            key for names, which in table if "both" in which or api in quoted(which) for key in quoted(names)
        }
    else:
        (_, of_servers), *table = rows(keys, "| `api` | Its")
        (own,) = (own for apis, own in table if api in quoted(apis))
        listed = quoted(own) | quoted(of_servers if "those, and" in own else "")
        listed |= {"max_options", "max_bytes", "overflow"} | (
            {"text_helper"} if "decide" in traits.abilities else set()
        )
        assert missing(traits.known_keys(), keys.partition("| Key | Default |")[2]) == []
    # The resolver refuses these two, with a cause of its own, where they do not fit.
    assert traits.known_keys() - {"api", "escalate", "takeover"} == listed


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def missing_files(text):
    paths = re.findall(r"`((?:engine|adapters|tui|tests|examples|docs)/[\w/.-]*)`", text)
    return [path for path in paths if not (CHECKOUT / path).exists()]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_source_files_that_a_page_names_exist(path):
    assert missing_files(path.read_text() + "`engine/gone.py`") == ["engine/gone.py"]


def test_the_architecture_names_every_folder():
    _, *sections = re.split(r"^### `(.*)`$", page("docs/architecture.md"), flags=re.MULTILINE)
    assert len(sections) == 6
    for package, text in zip(sections[::2], sections[1::2], strict=True):
        folders = {path.parent.name for path in (CHECKOUT / package).glob("*/__init__.py")}
        assert set(re.findall(r"^\| `(\w+)/` \|", text, re.MULTILINE)) == folders


@pytest.mark.parametrize(("name", "attempts"), [("README.md", 1), ("docs/suites.md", 4)])
def test_the_example_suites_load(project, name, attempts):
    for folder in ("pages", "repos/store", "hidden/unique"):
        (project.folder / folder).mkdir(parents=True)
    project.write("suite.toml", blocks(name, "toml")[0])
    assert f"{attempts} attempt" in project.run("--dry-run").stdout


def test_every_column_is_documented(tmp_path):
    with StoreReader(tmp_path / "new.db", create=True) as store:
        beside_the_log = "bookmarks", "labels", "label_answers"
        for table in ("runs", "attempts", "steps", "verdicts", "flags", "blobs", "events", *beside_the_log):
            columns = [row["name"] for row in store.records(f"PRAGMA table_info({table})")]
            assert columns and missing(columns, page("docs/store.md")) == []

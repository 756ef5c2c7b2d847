import csv
import io
import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from stepscope.analysis.report import report
from stepscope.log import events as ev
from stepscope.log.outcomes import RunStatus
from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.cli.main import cli
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.views.report import report_rows
from support.stored import attempt, cut_off, results, store_run

HOSTILE = '=HYPERLINK("x")|[red]<b>\x1b]0;title\x07'


@pytest.fixture
def printed(project):
    store_run(project.db, [attempt("t", HOSTILE, cost=0.5), attempt("t", "@cheap", "stuck", cost=0.125)])
    return lambda form: project.stepscope("report", "--format", form).stdout


def test_csv_columns_keep_their_places_and_text_never_becomes_a_formula(printed):
    rows = list(csv.DictReader(io.StringIO(printed("csv"))))
    assert list(rows[0]).index("pass_rate_low") == 38
    assert [(row["model"][:3], row["cost_usd"], row["cost_per_pass"]) for row in rows] == [
        ("'=H", "0.5", "0.5"),
        ("'@c", "0.125", ""),
    ]
    assert not any(cell.startswith(("=", "@", "+", "-")) for row in rows for cell in row.values())


def test_names_stay_text_in_the_table_and_the_plot_places_them(printed):
    table = printed("table")
    assert "[red]<b>" in table and "\x1b" not in table
    best, worst = (
        next(line for line in table.splitlines() if line.startswith(tick)) for tick in ("100% ┤", "  0% ┤")
    )
    assert (best[6:].index("a"), worst[6:].index("b")) == (49, 12)


def test_names_stay_text_in_markdown(printed):
    row = next(line for line in printed("md").splitlines() if line.startswith("| =HYPERLINK"))
    assert r"\|\[red\]&lt;b>" in row


def command(db, *arguments):
    done = CliRunner().invoke(cli, [*map(str, arguments), "--db", str(db)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def everywhere(db):
    """The latest run's report, in every form that it takes."""
    forms = {form: command(db, "report", "--format", form) for form in ("table", "md", "csv", "json")}
    command(db, "publish", "-o", db.with_name("site"))
    forms["site"] = (db.with_name("site") / "index.html").read_text()
    with StoreReader(db) as store:
        sheet = report_rows(report(store, [store.run()]), 130, 40)
    forms["monitor"] = " ".join(sheet.row(n).plain for n in range(sheet.length))
    return {form: " ".join(said.split()) for form, said in forms.items()}


def test_every_format_ranks_by_the_strict_rate_where_invalid_attempts_could_decide(tmp_path):
    long, short = results("wordy", "++++????????", cost=2), results("terse", "++--++++++--", cost=1)
    store_run(tmp_path / "runs.db", long + short)
    forms = everywhere(tmp_path / "runs.db")
    for form, said in forms.items():
        assert "ranked by the strict rate, which counts an invalid attempt as not passed" in said, form
        rows = said.replace("wordy (8 of 12 invalid)", "")
        assert rows.index("terse") < rows.index("wordy"), form
    assert "wordy: 33% at $2.00" in forms["table"]


def test_every_format_says_what_changed_the_measurement(tmp_path):
    dropped = ev.Noticed(text="m: the server refused temperature", changes_results=True)
    notices = [dropped, ev.Noticed(text="a worker has joined"), dropped]
    store_run(tmp_path / "runs.db", results("m", "+"), notices=notices)
    for form, said in everywhere(tmp_path / "runs.db").items():
        assert said.count("measures: m: the server refused temperature") == 1, form
        assert "joined" not in said, form


def test_the_request_that_a_killed_engine_left_has_an_unknown_cost(tmp_path):
    db, spent = tmp_path / "runs.db", "≥ $0.75 (1 unknown)"
    store_run(db, [attempt("t", "m", cost=0.5), cut_off("u", "m", cost=0.25, tokens=9)], killed=True)
    forms = everywhere(db)
    assert all(spent in forms[form] for form in ("table", "md", "site", "monitor"))
    assert "≥ $0.25 (1 unknown)" in forms["site"] and spent in command(db)
    (row,) = json.loads(forms["json"])["rows"]
    assert (row["cost_usd"], row["cost_per_pass"], row["input_tokens"]) == (None, None, None)
    assert (row["known_cost_usd"], row["unknown_costs"]) == (0.75, 1)

    with StoreReader(db) as store:
        poller = RunPoller(store, replace(store.run(), status=RunStatus.RUNNING))
        assert poller.totals.unknown_costs == 0
        poller.update(store.run())
        assert poller.totals.unknown_costs == poller.totals_by_contestant()[0][1].unknown_costs == 1
        assert text.cost(poller.attempts[1]) == "≥ $0.25 (1 unknown)"

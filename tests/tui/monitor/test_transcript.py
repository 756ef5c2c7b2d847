import json

import pytest

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.transcript import Transcript
from stepscope_tui.monitor.views import transcript
from stepscope_tui.monitor.views.markdown import markdown
from stepscope_tui.monitor.views.rows import made
from stepscope_tui.monitor.widgets.pane import _matches
from stepscope_tui.monitor.widgets.tabs import VIEWS
from tui.monitor.driving import NARROW, WIDE, monitor
from tui.monitor.recorded import DIFF, Recording, helped_run, long_run
from tui.monitor.test_outside_text import HOSTILE, run_full_of


def whole(db, attempt_id, width=100):
    step_view = AttemptTimeline(StoreReader(db), attempt_id).on(None)
    parts = (transcript.part(step_view, n, True, width) for n in range(len(step_view.steps) + 2))
    return [made(row) for part in parts for row in part]


def tab(db, attempt_id, n, name):
    rows = VIEWS[name](AttemptTimeline(StoreReader(db), attempt_id).on(n), 100, 40)
    return "\n".join(rows.row(y).plain for y in range(rows.length))


async def test_two_keys_from_the_footer_show_the_one_edit_of_200_steps_with_its_reasoning(db):
    async with monitor(db, NARROW, attempt_ids=[long_run(db)]) as user:
        await user.sees("T transcript", "w more", no=["ATTEMPTS", "Ledger", "off by a cent"])
        await user.does(("w", "Keep the public API"), ("w", "w more"))
        await user.does(("T", "e edit", "1 edit", "5 failed"))
        await user.press("e")
        await user.sees(
            "step 137/200", "so total must round", "• Round once", "+     return round(", no=["**"]
        )
        await user.does(("escape", "step 137/200", "TURN"), ("number_sign", "GO TO STEP"))
        await user.type("soon")
        await user.sees("is no step's number", "step 137/200")


async def test_a_live_transcript_streams_until_the_user_scrolls_away(db):
    run = Recording(db)
    attempt = run.start(1)
    for n in range(8):
        attempt.bash(f"echo {n}", "one\ntwo")
    async with monitor(db, NARROW, run_id=run.id) as user:
        await user.does(("T", "FOLLOWING", "echo 7"))
        attempt.begin()
        for words in ("I will now", " round it."):
            attempt.emit(ev.Streamed, role="player", text=words)
            await user.sees(words)
        await user.does(("g", "LIVE", "echo 0"))
        attempt.emit(ev.Decided, operation="DONE", text="I will now round it.")
        attempt.end()
        await user.sees("PASSED", "echo 0", no=["round it"])
        await user.does(("G", "round it", "OUTCOME"))


async def test_a_long_attempt_opens_before_it_is_read_and_a_jump_reads_the_rest(db):
    attempt_id = long_run(db, 400, 390)
    early = AttemptTimeline(StoreReader(db), attempt_id, 50)
    assert not early.is_read and len(early.view.steps) < 20
    async with monitor(db, WIDE, attempt_ids=[attempt_id], transcript=True) as user:
        await user.does(("e", "step 390/400", "must round"), ("tab", "STEP 390", "THIS STEP"))


def test_an_attempt_on_pages_is_read_whole_so_that_a_later_password_is_masked(db):
    attempt = Recording(db).start(0, "Go in with hunter2")
    attempt.click()
    attempt.click(operation="TYPE_TEXT", text="hunter2", secret=True)
    assert AttemptTimeline(StoreReader(db), attempt.id, 2).on(1).line("with hunter2") == "with ••••••••"
    assert "hunter2" not in "".join(row.plain for row in whole(db, attempt.id))


def test_scrolling_shows_every_row_once_and_lays_out_only_the_steps_in_view(db):
    attempt_id, drawn = long_run(db, 60, 9), []

    def part(step_view, n, *rest):
        drawn.append(n)
        return [made(row).plain for row in transcript.part(step_view, n, *rest)]

    window = Transcript(AttemptTimeline(StoreReader(db), attempt_id), 30, part)
    window.window(100, 20)
    assert set(drawn) <= {30, 31, 32}
    window.toggle_all()
    window.go_to(1)
    window.scroll(-100)
    rows = [row for _, row in window.window(100, 20)]
    while (before := window.window(100, 20), window.scroll(1))[0] != window.window(100, 20):
        rows.append(window.window(100, 20)[-1][1])
    assert rows == [row.plain for row in whole(db, attempt_id)] and before[-1][0] == 61


def test_every_kind_reads_as_text_and_outside_text_stays_text(db, tmp_path):
    items, pages, _ = ("\n".join(row.plain for row in whole(db, each)) for each in helped_run(db)[1])
    assert "Where is my parcel?" in items and "✗ wrong" in items
    assert all(
        word in pages for word in ("page-1", "▶ CLICK Foundation", "done-check ! block", "opus takes over")
    )
    other = tmp_path / "other.db"
    run_full_of(other, f"**{HOSTILE}** &#x202e; `{HOSTILE}`", HOSTILE)
    for attempt_id in ("a0000001", "a0010001"):
        rows = whole(other, attempt_id, 60)
        shown = "".join(row.plain for row in rows)
        assert "[/b][@click" in shown and not set(shown) & set("\x1b\x07\x9b\u202e")


def test_an_import_shows_the_edit_that_a_tool_was_asked_for_and_no_prompt_before_other_tools(db):
    attempt = Recording(db).start(1)
    attempt.emit(ev.Imported, format="claude-code", file="session.jsonl")
    edit = {"file_path": "till.py", "old_string": "a = 1\nb = 2", "new_string": "a = 1\nb = 3"}
    for tool, given in (("Read", None), ("Edit", Blob.of(json.dumps(edit)))):
        attempt.begin()
        attempt.emit(ev.Decided, operation=tool, target="till.py")
        attempt.emit(ev.Ran, tool=tool, command="till.py", output=Blob.of("ok"), arguments=given)
    attempt.emit(ev.AttemptEnded, outcome=None, reason=Reason.DONE)
    assert AttemptTimeline(StoreReader(db), attempt.id).on(1).edits == [2]
    assert "Read till.py" in tab(db, attempt.id, 1, "Step") and "$ till" not in tab(
        db, attempt.id, 1, "Output"
    )
    assert "The file has no diff for this step" in tab(db, attempt.id, 1, "Diff")
    for shown in (tab(db, attempt.id, 2, "Diff"), "\n".join(row.plain for row in whole(db, attempt.id))):
        assert "- b = 2" in shown and "+ b = 3" in shown


@pytest.mark.parametrize("imported", [True, False])
def test_only_without_diffs_is_an_edit_told_by_its_command(db, imported):
    attempt = Recording(db).start(1)
    if imported:
        attempt.emit(ev.Imported, format="mini-swe-agent", file="a.json")
    reads = ["sed -n 1,9p a.py", "cat a.py 2>/dev/null", "echo hi >&2", "cat a.py > /dev/null"]
    for command in ["cd x && sed -E -i s/a/b/ a.py", "cat << 'EOF' > a.py\nx\nEOF", *reads]:
        attempt.bash(command, "")
    assert AttemptTimeline(StoreReader(db), attempt.id).on(1).edits == [1, 2] * imported


def test_the_diff_tab_starts_with_the_steps_own_change(db):
    attempt = Recording(db).start(1)
    attempt.bash("one", "", DIFF)
    attempt.bash("two", "", DIFF.replace(", 2)", ", 3)"))
    own, so_far = tab(db, attempt.id, 2, "Diff").split("SO FAR")
    assert "-     return round(sum(items), 2)" in own and "return sum(items)" not in own
    assert "-     return sum(items)" in so_far


def test_the_request_tab_shows_only_what_the_conversation_gained(db):
    attempt = Recording(db).start(1)
    marked = [{"type": "text", "text": "the long task", "cache_control": {"type": "ephemeral"}}]
    histories = [[marked], ["the long task", "first\noutput"], ["the long task", "cleared", "second"]]
    for tokens, history in enumerate(histories, 1):
        attempt.begin()
        messages = [{"role": "user", "content": content} for content in history]
        attempt.call(json.dumps({"model": "m", "messages": messages}), input_tokens=1000 * tokens)
        attempt.emit(ev.Decided, operation="bash")
    first, second, third = (tab(db, attempt.id, n, "Request") for n in (1, 2, 3))
    assert "the long task" in first and "the long task" not in second + third
    assert all(word in second for word in ("NEW SINCE STEP 1", "+1,000 tokens", "  first\n  output"))
    assert "message 2 (changed)" in third and "content: second" in third


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("## Summary\n- **All** `tests` pass", "Summary\n• All tests pass"),
        ("edit __init__.py, List<T> and 2 * 3 &amp;", "edit __init__.py, List<T> and 2 * 3 &amp;"),
        ("```py\n# not a heading\n- x\n```\n# one", "▏ # not a heading\n▏ - x\none"),
        ("1. " + "word " * 12, "1. " + " ".join(["word"] * 9) + "\n   word word word "),
    ],
)
def test_markdown_keeps_every_word(written, shown):
    assert "\n".join(made(row).plain for row in markdown(written, 48)) == shown


def test_a_match_is_highlighted_on_both_sides_of_a_wrap():
    rows = "│ then run pip", "│ install it"
    assert list(_matches("PIP install", rows[0], "", rows[1])) == [(11, 14)]
    assert list(_matches("PIP install", rows[1], rows[0], "")) == [(2, 9)]
    assert list(_matches("pip remove", rows[0], "", rows[1])) == []

"""This module draws a comparison's header, its captions, and the clock that its attempts share."""

from collections.abc import Sequence

from rich.text import Text

from stepscope_tui import text
from stepscope_tui.kinds.registry import presenter_of
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.comparison import Comparison
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import symbols
from stepscope_tui.monitor.views.header_and_footer import BRAND, tab_strip
from stepscope_tui.monitor.views.rows import Rows, cell, clickable, spread, squeeze
from stepscope_tui.monitor.views.timeline import transport, where

LETTERS = "ABCDE"
_NAME_WIDTH, _LENGTH_WIDTH = 24, 12


def header(playback: Comparison, tabs: Sequence[str], open_tab: int, width: int) -> Text:
    tasks, n = {timeline.view.summary.task for timeline in playback.timelines}, playback.first_difference
    subject = text.one_line(min(tasks), 30) if len(tasks) == 1 else text.counted(len(tasks), "task")
    parts = [
        (4, BRAND),
        (2, Text(subject, "text.bold")),
        (0, Text(f"≠ from step {n}", "warn") if n else Text("no difference", "muted")),
        (1, tab_strip(tabs, open_tab)),
    ]
    right = transport(playback)
    return spread(squeeze(parts, width - right.cell_len - 1, "   " if width > 110 else "  "), right, width)


def caption(step_view: StepView, difference: int | None, lane: int, width: int, height: int) -> Rows:
    """Draw what the attempt is doing and how far it is, in two rows, or four if the lane is a column."""
    attempt, step, presenter = step_view.attempt, step_view.step, presenter_of(step_view.attempt.kind)
    decided = step.decided if step else None
    position = where(step_view)
    if step_view.n == difference:
        position += Text.assemble(" ", (" ≠ ", "warn.chip"))
    spent = "" if step is None else symbols.spent_by(attempt, step)
    operation, target, share = (
        Text("deciding…" if step_view.running else "no decision", "muted"),
        Text(),
        Text(),
    )
    if step and decided:
        operation = Text(f"▶ {step_view.line(decided.operation, 30)}", "accent.bold")
        target = Text(step_view.line(decided.target or "", 200), "text.bold")
        target.append_text(presenter.typed(step_view, step))
        share = symbols.shares(decided)
    if step and (result := presenter.result(step_view, step)) is not None:
        target = result
    ending = symbols.outcome(attempt) if step_view.at_end else Text()
    if attempt.held and step_view.running and step_view.n == len(step_view.view.steps):
        ending = symbols.HELD
    ending = Text(" ").join(filter(None, [ending, Text("✎ assisted" * attempt.assisted, "rival")]))
    if height < 4:
        doing = Text.assemble(operation, " ", target)
        rows = [
            spread(doing, share, width),
            spread(position + Text("  ") + ending, Text(spent, "muted"), width),
        ]
    else:
        rows = [spread(position, Text(spent, "muted"), width), spread(operation, share, width)]
        rows += [cell(Text("  ") + target, width), cell(ending, width), Text("─" * width, "faint")]
    return Rows.of([clickable(row, f"screen.open({lane})") for row in rows])


def clock(playback: Comparison, width: int, _height: int) -> Rows:
    """Draw a row per attempt, with its steps where they fell in time."""
    room = max(width - _NAME_WIDTH - _LENGTH_WIDTH, 2)
    scale = (room - 1) / max(playback.length, 0.001)
    rows = []
    for letter, timeline, step_view in zip(LETTERS, playback.timelines, playback.step_views, strict=False):
        name = Text.assemble(
            (f" {letter} ", "text.bold"), symbols.contestant(timeline.view.summary, _NAME_WIDTH - 5)
        )
        took = tick.seconds if (tick := timeline.tick) else timeline.view.summary.seconds
        length = cell(text.duration(took), _LENGTH_WIDTH, "muted", right=True)
        rows.append(
            Text.assemble(cell(name, _NAME_WIDTH), _track(timeline, step_view, playback, room, scale), length)
        )
    here = round(min(playback.seconds, playback.length) * scale)
    ruler = [
        clickable(
            Text("▲", "accent.bold") if x == here else Text("╌", "faint"), f"screen.seek({x / scale:.3f})"
        )
        for x in range(room)
    ]
    return Rows.of([*rows, Text.assemble(" " * _NAME_WIDTH, *ruler)])


def _track(
    timeline: AttemptTimeline, step_view: StepView, playback: Comparison, room: int, scale: float
) -> Text:
    def column(seconds: float) -> int:
        return max(0, min(round(seconds * scale), end))

    end = min(round(timeline.length * scale), room - 1)
    stepped = (
        timeline.length if step_view.at_end else timeline.time_of(step_view.step) if step_view.step else 0
    )
    reached = column(stepped if playback.playhead is None else playback.playhead)
    signs = [("━", "accent") if x < reached else ("─", "faint") for x in range(end + 1)]
    every = range(1, len(step_view.steps) + 1)
    for n in (n for ns in (every, step_view.marked) for n in ns[:: max(1, len(ns) // (2 * room))]):
        step = step_view.steps[n - 1]
        plain = ("●", "accent") if step.n <= step_view.n else ("○", "muted")
        signs[column(timeline.time_of(step))] = symbols.sign(step_view, step) or plain
    last = symbols.attempt_mark(step_view.attempt, running=False) if step_view.at_end else Text("┤", "muted")
    return cell(Text.assemble(*signs[:-1], last), room)

"""This module draws the Request tab, which shows each call as sent and answered, and a page of the reader."""

import re
from functools import partial

from rich.text import Text

from stepscope.log import events as ev
from stepscope_tui import text
from stepscope_tui.monitor.state import new_in_request
from stepscope_tui.monitor.state.documents import Document, indented
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views.markdown import markdown
from stepscope_tui.monitor.views.rows import Row, Rows, cell, heading, message, paragraph, wrap

_KEY = re.compile(r'^\s*"[^"]*"(?=:)')
_FIELD = re.compile(r"^\w+:")
_LITERAL = re.compile(r"(?<=\s)(-?\d[\d.e+-]*|true|false|null)(?=,?$)")


def request_tab(step_view: StepView, width: int, height: int) -> Rows:
    if step_view.step is None or not step_view.step.calls:
        return message(width, height, "No request in this step")
    rows: list[Row] = []
    for call in step_view.step.calls:
        rows += [Text(), *_facts(step_view, call, width)]
        if call.error:
            rows += paragraph(step_view.block(call.error), width, lead=Text("✗ error ", "bad.bold"))
        rows += [Text(), *_request(step_view, call, width)]
        if call.reasoning:
            rows += [Text(), heading("REASONING", width)]
            rows += markdown(step_view.block(step_view.content(call.reasoning)), width, "thought")
        if call.reply:
            rows += [Text(), heading("REPLY", width), *_body(step_view, step_view.content(call.reply), width)]
    return Rows.of(rows[1:])


def _request(step_view: StepView, call: ev.Called, width: int) -> list[Row]:
    """Of a conversation that goes on, only what the request before it did not have."""
    request, before = step_view.request(call), new_in_request.call_before(step_view, call)
    size = text.counted(len(request), "character") if request else "not in the file"
    news = before and new_in_request.parts(step_view.request(before), request)
    if not (before and news):
        return [heading("REQUEST", width, size), *_body(step_view, request, width)]
    rows: list[Row] = [heading(f"NEW SINCE STEP {before.step}", width, "enter shows all")]
    if call.input_tokens is not None and before.input_tokens is not None:
        size = f"{call.input_tokens - before.input_tokens:+,} tokens, now {size}"
    rows += paragraph(size, width, "muted")
    for name, part in news.items():
        rows += [Text(), cell(name, width, "accent.bold")]
        rows += (partial(_field, line) for line in _folded(step_view.block(part), width))
    return rows


def _field(line: str) -> Text:
    row = Text(line)
    row.highlight_regex(_FIELD, "link")
    return row


def reader_page(document: Document, index: int, found: int, width: int, height: int) -> Rows:
    """`found` is the place on this page to bring into view."""
    page = document.page(index)
    if not page:
        return message(width, height, "This text is empty")
    lines = _folded(text.clean(page).removesuffix("\n"), width)

    def row(y: int) -> Text:
        if document.name == "Diff":
            return Text(lines[y], {"+": "good", "-": "bad", "@": "muted"}.get(lines[y][:1], ""))
        return _highlighted(lines[y])

    focus = [len(_folded(text.clean(page[: found + 1]), width)) - 1] if 0 <= found < len(page) else []
    return Rows(len(lines), row, focus)


def _facts(step_view: StepView, call: ev.Called, width: int) -> list[Text]:
    name = text.model_label(call.model, call.role == "player" and step_view.attempt.scripted)
    facts = [
        text.duration(call.seconds),
        f"tokens {text.number(call.input_tokens)} in, {text.number(call.output_tokens)} out",
        f"{text.money(call.cost_usd)} ({call.cost_source or 'unknown'})",
        *filter(None, [call.model_version]),
        *([f"asked for as {call.asked_for}"] if call.asked_for not in (None, call.model_version) else []),
    ]
    title = paragraph(name, width, "accent.bold", lead=Text(f"{call.role} ", "muted"), most=2)
    return title + paragraph(step_view.line(" · ".join(facts)), width, "muted")


def _body(step_view: StepView, body: str, width: int) -> list[Row]:
    return [partial(_highlighted, line) for line in _folded(step_view.block(indented(body)), width)]


def _folded(clean: str, width: int) -> list[str]:
    """A long line goes on under its own indentation."""
    rows = []
    for line in clean.split("\n"):
        content = line.lstrip(" ")
        indent = " " * min(len(line) - len(content), width // 3)
        rows += [indent + piece for piece in wrap(content, width - len(indent))]
    return rows


def _highlighted(line: str) -> Text:
    row = Text(line)
    row.highlight_regex(_KEY, "link")
    row.highlight_regex(_LITERAL, "warn")
    return row

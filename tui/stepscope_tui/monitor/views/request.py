"""The Request tab: each call of the step as it was sent and answered."""

import json
import re
from functools import partial

from rich.text import Text

from stepscope import events as ev
from stepscope.errors import Fault
from stepscope_tui import text
from stepscope_tui.monitor.state.moment import Moment
from stepscope_tui.monitor.views.sheet import Row, Sheet, heading, message, paragraph, wrap

_MOST_TO_INDENT = 300_000
_KEY = re.compile(r'^\s*"[^"]*"(?=:)')
_LITERAL = re.compile(r"(?<=\s)(-?\d[\d.e+-]*|true|false|null)(?=,?$)")


def request_tab(moment: Moment, width: int, height: int) -> Sheet:
    if moment.step is None or not moment.step.calls:
        return message(width, height, "No request in this step")
    rows: list[Row] = []
    for call in moment.step.calls:
        rows += [Text(), *_facts(moment, call, width)]
        if call.error:
            rows += paragraph(moment.block(call.error), width, lead=Text("✗ error ", "bad.bold"))
        try:
            request = moment.view.request(call, moment.read)
        except Fault:
            request = b"(a part of this request is missing from the store)"
        rows += [Text(), heading("REQUEST", width, text.counted(len(request), "byte"))]
        rows += _body(moment, request.decode(errors="replace"), width)
        if call.reasoning:
            rows += [Text(), heading("REASONING", width)]
            rows += paragraph(moment.block(moment.content(call.reasoning)), width, "italic")
        if call.reply:
            rows += [Text(), heading("REPLY", width), *_body(moment, moment.content(call.reply), width)]
    return Sheet.of(rows[1:])


def _facts(moment: Moment, call: ev.Called, width: int) -> list[Text]:
    name = text.model_label(call.model, call.role == "player" and moment.attempt.scripted)
    tokens = (
        text.UNKNOWN if count is None else f"{count:,}" for count in (call.input_tokens, call.output_tokens)
    )
    facts = [
        text.duration(call.seconds),
        "tokens {} in, {} out".format(*tokens),
        f"{text.money(call.cost_usd)} ({call.cost_source or 'unknown'})",
        *filter(None, [call.model_version]),
    ]
    title = paragraph(name, width, "accent.bold", lead=Text(f"{call.role} ", "muted"), most=2)
    return title + paragraph(moment.line(" · ".join(facts)), width, "muted")


def _body(moment: Moment, body: str, width: int) -> list[Row]:
    rows: list[Row] = []
    for line in moment.block(_indented(body)).split("\n"):
        content = line.lstrip(" ")
        indent = " " * min(len(line) - len(content), width // 3)
        rows += [partial(_highlighted, indent + piece) for piece in wrap(content, width - len(indent))]
    return rows


def _indented(body: str) -> str:
    if len(body) > _MOST_TO_INDENT:
        return body
    try:
        return json.dumps(json.loads(body), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return body


def _highlighted(line: str) -> Text:
    row = Text(line)
    row.highlight_regex(_KEY, "link")
    row.highlight_regex(_LITERAL, "warn")
    return row

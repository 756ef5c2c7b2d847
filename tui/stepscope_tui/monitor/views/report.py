"""This module draws the report: pass rates with their intervals, then its tables, plots and warnings."""

from rich.cells import cell_len
from rich.text import Text

from stepscope.analysis.records import Report, Row
from stepscope_tui import text
from stepscope_tui.kinds.wording import kind_name
from stepscope_tui.monitor.views.rows import Rows, cell, heading, message, paragraph, wrap
from stepscope_tui.report.conclusions import conclusions
from stepscope_tui.report.plot import plots
from stepscope_tui.report.table import Table
from stepscope_tui.report.tables import headings, tables

_MAX_WIDTH = 130


def report_rows(report: Report, width: int, height: int) -> Rows:
    if not any(row.attempts for row in report.rows):
        return message(width, height, "Nothing to report yet", "It fills in as attempts end.")
    width = min(width, _MAX_WIDTH)
    rows = [row for title in headings(report) for row in paragraph(text.one_line(title), width, "text.bold")]
    for sentence in conclusions(report):
        rows += paragraph(text.one_line(sentence, 1000), width)
    for warning in report.warnings:
        rows += paragraph(text.one_line(warning, 1000), width, "warn", lead=Text("! ", "warn.bold"))
    if rated := [row for row in report.rows if row.pass_rate is not None]:
        rows += [Text(), heading("PASS RATE", width, "● the rate, ━ its 95% interval"), *_rates(rated, width)]
    for table in tables(report):
        rows += [Text(), heading(text.one_line(table.title).upper(), width), *_table(table, width)]
        for note in table.notes:
            rows += paragraph(text.one_line(note, 1000), width, "muted", lead=Text("· ", "faint"))
    for plot in plots(report):
        rows += [Text(), heading(text.one_line(plot.title).upper(), width)]
        rows += [cell(text.clean(line), width) for line in plot.lines]
    return Rows.of(rows)


def _rates(rated: list[Row], width: int) -> list[Text]:
    names = [text.model_label(row.name, row.scripted) for row in rated]
    name_width = min(max(map(cell_len, names)), width // 2 - 8) + 2
    room = max(width - name_width - 16, 2)
    rows = []
    for name, row in zip(names, rated, strict=True):
        rate = row.pass_rate or 0
        low, high, point = (
            round(share * (room - 1)) for share in (*(row.pass_interval or (rate, rate)), rate)
        )
        if low == high:  # an interval that is narrower than a cell still has a width
            low, high = low - 1, high + 1
        track = [("━", "accent") if low <= x <= high else ("┄", "faint") for x in range(room)]
        track[point] = "●", "text.bold"
        figure = cell(text.percent(rate), 6, "text.bold", right=True)
        rows.append(
            Text.assemble(cell(name, name_width), cell(kind_name(row.kind), 10, "muted"), *track, figure)
        )
    return rows


def _table(table: Table, width: int) -> list[Text]:
    """The widest column of names folds until the table fits, so that no figure is ever cut."""
    body = [[text.one_line(each) for each in row] for row in table.rows]
    widths = [
        max(cell_len(line) for each in column for line in each.split("\n"))
        for column in zip(table.header, *body, strict=True)
    ]
    gap = 3 if sum(widths) + 3 * len(widths) <= width else 2 if sum(widths) + 2 * len(widths) <= width else 1
    while sum(widths) + gap * (len(widths) - 1) > width and (most := max(widths[: table.labels])) > 8:
        widths[widths.index(most)] -= 1
    rows = []
    for number, cells in enumerate([table.header, *body]):
        folded = [list(wrap(each, room)) for each, room in zip(cells, widths, strict=True)]
        tall = max(map(len, folded))
        padded = [
            lines + [""] * (tall - len(lines)) if number else [""] * (tall - len(lines)) + lines
            for lines in folded
        ]
        for parts in zip(*padded, strict=True):
            drawn = [
                cell(part, room, _style(number, column < table.labels), right=column >= table.labels)
                for column, (part, room) in enumerate(zip(parts, widths, strict=True))
            ]
            rows.append(Text(" " * gap).join(drawn))
    return rows


def _style(row: int, label: bool) -> str:
    return "muted" if row == 0 else "accent" if label else ""

"""This module prints a report's tables as LaTeX, for the booktabs package."""

import re

from stepscope.analysis.records import Report
from stepscope_tui import text
from stepscope_tui.report.conclusions import conclusions
from stepscope_tui.report.table import Table
from stepscope_tui.report.tables import headings, tables

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    # After the end of a row, these would be read as its options.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "−": "$-$",
        "×": r"$\times$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "•": r"\textbullet{}",
        "…": r"\ldots{}",
    }
    # The signs that stand for control characters are in no usual font.
    | dict.fromkeys(map(chr, [*range(0x2400, 0x2420), 0xFFFD]), "?")
)


def print_latex(report: Report) -> None:
    blocks = [r"% Needs \usepackage{booktabs}", *map(_escaped, [*headings(report), *conclusions(report)])]
    blocks += map(_table, tables(report))
    blocks += (rf"\textbf{{Warning:}} {_escaped(warning)}" for warning in report.warnings)
    print("\n\n".join(blocks))


def _table(table: Table) -> str:
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    header = (
        rf"\shortstack[{side}]{{" + r"\\".join(map(_escaped, name.split("\n"))) + "}"
        if "\n" in name
        else _escaped(name)
        for name, side in zip(table.header, columns, strict=True)
    )
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{_escaped(table.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(map(_escaped, row)) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        *(rf"\par{{\footnotesize {_escaped(note)}\par}}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines)


def _escaped(words: str) -> str:
    """Two hyphens in a name stay two, and are not joined into a dash."""
    parts = re.split(r"(?<=-)(?=-)", text.one_line(words, 1000))
    return "{}".join(part.translate(_ESCAPES) for part in parts)

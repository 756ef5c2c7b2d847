"""Prints how far a second model agrees with stored decisions, and what it did under load."""

import json
from collections.abc import Iterator

from stepscope.analysis.second_opinion.records import Against, OpinionResult, OpinionResults
from stepscope_tui import text
from stepscope_tui.cli import listings
from stepscope_tui.report.formats import print_table
from stepscope_tui.report.table import Table

_MAX_DIFFERENCES = 5


def print_json(results: OpinionResults) -> None:
    print(json.dumps(results.model_dump(mode="json"), indent=2))


def print_tables(results: OpinionResults) -> None:
    subject = f"attempt {results.attempt}" if results.attempt else f"run {results.run}"
    for row in results.rows:
        for table in _tables(row, text.one_line(subject)) if row.asked else []:
            print_table(table)
        if row.stopped:
            listings.warn(
                f"{row.model} was stopped after {text.counted(row.asked, 'decision')}: {row.detail}"
            )


def _tables(row: OpinionResult, subject: str) -> Iterator[Table]:
    title = f"{text.model_label(row.model, row.scripted)} could read {row.read:,} of"
    yield Table(
        f"{title} {text.counted(row.asked, 'decision')} of {subject}",
        ["Stored by", "Kind", "Read", "Same operation", "Same target", "Both"],
        [_against(each) for each in row.against],
        list(_notes(row)),
        labels=2,
    )
    rented = row.usd_per_hour is not None
    header = ["At once", "Read", "Time", "Per second", "Median", "p95", *["Self-hosted, per 1,000"] * rented]
    loads = [
        [
            str(load.jobs),
            f"{load.read:,}/{load.asked:,}",
            text.duration(load.seconds),
            text.UNKNOWN if load.decisions_per_second is None else f"{load.decisions_per_second:,.1f}",
            text.duration(load.median_seconds),
            text.duration(load.p95_seconds),
            *[text.money(load.self_hosted_usd_per_1000)] * rented,
        ]
        for load in row.loads
    ]
    yield Table("Throughput and latency", header, loads, list(_load_notes(row)), labels=0)
    if differences := row.differences:
        shown = [[it.attempt, str(it.step), it.stored, it.second] for it in differences[:_MAX_DIFFERENCES]]
        more = [f"--format json lists all {len(differences):,}."] * (len(differences) > len(shown))
        yield Table("Where they differ", ["Attempt", "Step", "Stored", "Now"], shown, more, labels=4)


def _against(each: Against) -> list[str]:
    def share(part: int, of: int) -> str:
        return f"{part:,}/{of:,} {text.percent(part / of):>4}" if of else text.UNKNOWN

    return [
        text.model_label(each.stored_model, each.scripted),
        each.kind,
        f"{each.read:,}/{each.asked:,}",
        share(each.same_operation, each.read),
        share(each.same_target, each.targets),
        share(each.same, each.read),
    ]


def _notes(row: OpinionResult) -> Iterator[str]:
    for problem in row.problems:
        yield f"{problem.count:,} {problem.trouble.replace('_', ' ')}, such as {problem.example}"
    if row.targets:
        yield "Targets are compared where both chose the same operation."
    if row.items:
        yield "An item's label counts as its operation."
        right = f"{row.right:,} of {text.counted(row.items, 'item')}"
        yield f"It is right on {right}, and the stored answers on {row.stored_right:,}."


def _load_notes(row: OpinionResult) -> Iterator[str]:
    spent = f"{text.spent(row.known_cost_usd, row.unknown_costs)} for {text.counted(row.requests, 'request')}"
    yield f"Cost: {spent}; {text.money(row.cost_per_1000_usd)} per 1,000 decisions read."
    if row.usd_per_hour is not None:
        yield f"Self-hosted is an estimate, at {text.money(row.usd_per_hour)} an hour and always this busy."
    most = max(load.jobs for load in row.loads)
    if row.concurrency and row.concurrency < most:
        yield f"The model's concurrency = {row.concurrency} let no more than that through at once."
    if len(row.loads) > 1 and any(load.asked < 4 * load.jobs for load in row.loads):
        yield "These are few decisions for such a load; --repeat makes more of them."

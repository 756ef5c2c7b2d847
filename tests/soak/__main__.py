"""Runs stepscope under random kills, and checks the store against what the model server and the app saw."""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.table import Table

from soak import checks, stored_attempts
from soak.lanes import SAMPLE_SECONDS, Lanes
from soak.model import BillingModel
from soak.processes import ORPHAN_SECONDS, VICTIMS, Processes, describe
from soak.workload import CONTESTANTS, Workload
from stepscope_adapters.chromium import executable
from support.model_server import ModelServer
from support.project import Project

_SHOWN_BREACHES = 10


def parse():
    parser = argparse.ArgumentParser("make soak ARGS=", description=__doc__)
    add = parser.add_argument
    add("--minutes", type=float, default=30, help="how long the kills go on (default: 30)")
    add("--seed", type=int, default=random.randrange(10**6), help="of the tasks and kills (default: random)")
    add("--latency", type=float, default=3, help="the model's mean seconds for a reply (default: 3)")
    add("--kill-every", type=float, default=6, help="the mean seconds between two kills (default: 6)")
    add("--keep", action="store_true", help="keep the store and the logs, also if all holds")
    return parser.parse_args()


def soak(root, options):
    """Return the table's rows: a check, what it covered, and its breaches."""
    project, journal = Project(root / "project"), root / "clicks.tsv"
    temporary, cache = root / "tmp", root / "cache"
    for folder in (project.folder, temporary, cache):
        folder.mkdir()
    journal.touch()
    project.env |= {"TMPDIR": str(temporary), "XDG_CACHE_HOME": str(cache), "XDG_STATE_HOME": str(cache)}
    project.env["STEPSCOPE_BROWSER"] = str(executable.required())  # It may lie in the user's own cache.
    processes = Processes(project, root / "logs")
    model = BillingModel(random.Random(options.seed), options.latency)
    try:
        with ModelServer(model) as server:
            lanes = Lanes(project, Workload(project, server, journal), processes, server, options)
            lanes.run()
        patience = time.monotonic() + ORPHAN_SECONDS
        while (orphans := processes.orphans()) and time.monotonic() < patience:
            time.sleep(0.2)
        left = list(checks.leftovers(temporary))
        lingered = processes.lingered | {orphan.pid: describe(orphan.pid) for orphan in orphans}
        left += [f"the process {process} outlived its parent" for process in lingered.values()]
        verifying = processes.start("verify", "store", "verify")
        damage = [verifying.log.read_text()] if verifying.process.wait() else []
    finally:
        processes.end_all()

    attempts, clicks = stored_attempts.read(project.db), checks.clicks_in(journal)
    megabytes = project.db.stat().st_size / 1e6
    return [
        kills_row(processes, lanes),
        (
            "only kills spoil attempts",
            f"{len(processes.kills)} kills",
            checks.causes(attempts, processes.kills),
        ),
        *store_rows(attempts, model.served, clicks, lanes),
        ("the store is sound", f"{megabytes:.0f} MB", [*checks.integrity(project.db), *damage]),
        *(memory_row(name, processes.longest_life(name), options) for name in ("engine", "follower")),
        ("nothing is left", f"{len(processes.commands)} commands", left),
    ]


def kills_row(processes, lanes):
    counts = {victim: processes.killed(victim) for victim in VICTIMS}
    missed = [f"no {victim} was killed; soak for longer" for victim in VICTIMS if not counts[victim]]
    covered = ", ".join(f"{count} {victim}" for victim, count in counts.items())
    return "kills are survived", covered, lanes.faults + missed


def store_rows(attempts, served, clicks, lanes):
    sessions = {name: steps for files in lanes.followed for name, steps in files.steps.items()}
    made = [attempt.row for attempt in attempts if not attempt.row["imported_from"]]
    unknown = sum(row["cost_usd"] is None for row in made)
    billed, known = sum(record.usd for record in served), sum(row["known_cost_usd"] for row in made)
    ends = Counter(row["outcome"] for row in made)
    graded = Counter(attempt.row["model"] for attempt in attempts if attempt.is_graded)
    players = ", ".join(f"{graded[name]} {name}" for name in CONTESTANTS)
    return [
        ("no request is lost", f"{len(served)} requests", checks.requests(attempts, served)),
        ("no action is lost", f"{len(clicks)} clicks", checks.actions(attempts, clicks)),
        (
            "no followed line is lost",
            f"{sum(sessions.values())} steps in {len(sessions)} files",
            checks.followed_lines(attempts, sessions),
        ),
        (
            "costs equal the bill",
            f"${billed:.2f} billed, ${known:.2f} known; {unknown} of {len(made)} attempts marked unknown",
            checks.costs(attempts, served),
        ),
        (
            "outcomes are true",
            ", ".join(f"{ends[outcome]} {outcome}" for outcome in ("passed", "failed", "invalid")),
            checks.outcomes(attempts, served, clicks),
        ),
        (
            "all that was planned ends",
            f"{players}, {len(lanes.programs)} exec; {lanes.resumes} resumes",
            checks.completion(attempts, lanes.planned, lanes.programs),
        ),
    ]


def memory_row(name, samples, options):
    sizes = [f"{checks.megabytes(window):.1f}" for window in checks.windows(samples) if window]
    breaches = checks.memory(name, samples, at_least=options.minutes * 60 / SAMPLE_SECONDS / 2)
    return f"the {name}'s memory is flat", f"{' to '.join(sizes)} MB, of {len(samples)} samples", breaches


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options, began = parse(), time.monotonic()
    root = Path(tempfile.mkdtemp(prefix="soak-")).resolve()
    print(f"Soaking for {options.minutes:g} minutes with seed {options.seed}, in {root}", flush=True)
    rows = [(check, covered, list(breaches)) for check, covered, breaches in soak(root, options)]
    table = Table("Check", "Covered", "Breaches", box=None)
    for check, covered, breaches in rows:
        table.add_row(check, covered, str(len(breaches)))
    Console(width=120, markup=False, highlight=False).print(table)
    seconds, cpu = time.monotonic() - began, sum(os.times()[:4])
    print(f"The model is scripted. This took {seconds / 60:.1f} minutes, on {cpu / seconds:.2f} cores.")
    for check, _, breaches in rows:
        for breach in breaches[:_SHOWN_BREACHES]:
            print(f"BREACH of '{check}': {breach}")
    is_breached = any(breaches for _, _, breaches in rows)
    if is_breached or options.keep:
        print(f"The store and the logs are kept in {root}")
    else:
        shutil.rmtree(root)
    return int(is_breached)


if __name__ == "__main__":
    sys.exit(main())

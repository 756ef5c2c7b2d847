"""The report, the monitor, plain progress, `--only` and the Python API count every attempt alike."""

import io
import random
import secrets
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from rich.console import Console

import stepscope
from stepscope.analysis.report import report
from stepscope.analysis.results import tasks_with
from stepscope.data import Blob, to_json
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, RunStatus
from stepscope.store.locks import RunLock
from stepscope.store.reader import PLAN, StoreReader
from stepscope.store.writer import Log
from stepscope_tui.cli.progress import PlainDisplay
from stepscope_tui.monitor.state.run_poller import RunPoller

FORMAT_2 = Path(__file__).parents[1] / "store/fixtures/version-2.db"
ENDINGS = {"passed": "done", "failed": "false_done", "invalid": "unavailable", None: "done"}
HELP = ["", "", "person", "teacher", "person teacher", "teacher person"]


class Story:
    """A random run. What each attempt counts as is worked out here, from what was made to happen."""

    def __init__(self, db, seed):
        self.db, self.random, self.log, self.id = db, random.Random(seed), Log(db), secrets.token_hex(4)
        fork = ev.Fork(origin="0" * 12, step=1, past=[], state="")
        self.plan = [
            ev.Planned(
                task=f"t{n // 2}",
                kind="browser",
                model="ab"[n % 2],
                setup="plain",
                repeat=1,
                fork=fork if self.random.random() < 0.15 else None,
            )
            for n in range(10)
        ]
        self.latest, self.replaced, self.lock = {}, 0, RunLock.take(db, self.id)
        suite, plan = Blob(to_json({"name": "story"})), Blob(PLAN.dump_json(self.plan))
        self.add(
            ev.RunStarted(
                suite="story", resolved=suite, plan=plan, files=Blob(b"{}"), planned=10, versions={}
            )
        )

    def add(self, *events):
        self.log.append(self.id, events)

    def begin(self, n):
        self.replaced += n in self.latest
        here = {"attempt_id": secrets.token_hex(6), "step": 1, "clock": 1}
        helpers = self.random.choice(HELP).split()
        self.latest[n] = {"here": here, "help": ["fork"] * bool(self.plan[n].fork) + helpers, "end": "open"}
        kinds = {
            "person": ev.Decided(**here, operation="CLICK", by="person"),
            "teacher": ev.TookOver(**here, teacher="t", reason="blocked"),
        }
        started = ev.AttemptStarted(attempt_id=here["attempt_id"], planned=self.plan[n], goal="Go", limits={})
        self.add(
            started, ev.StepStarted(**here), ev.Decided(**here, operation="DONE"), *map(kinds.get, helpers)
        )

    def end(self, n, outcome, event=ev.AttemptEnded, **more):
        self.latest[n]["end"] = outcome
        self.add(event(**self.latest[n]["here"], outcome=outcome, reason=ENDINGS[outcome], **more))

    def those(self, *ends):
        return [n for n, attempt in self.latest.items() if attempt["end"] in ends]

    def go_on(self):
        draw, waiting = self.random.random(), [n for n in range(10) if n not in self.latest]
        if self.lock is None:  # resume
            self.lock = RunLock.take(self.db, self.id)
            for n in self.those("open"):
                self.end(n, "invalid")
            self.add(ev.RunResumed(versions={}))
        elif draw < 0.08:  # the engine is killed, or stops
            if not self.those("open"):
                self.add(ev.RunEnded(status=RunStatus.INTERRUPTED))
            self.lock = self.lock.close()
        elif draw < 0.2 and (graded := self.those("passed", "failed")):
            outcome, task = self.random.choice(["passed", "failed"]), Blob(b"{}")
            self.end(self.random.choice(graded), outcome, ev.Regraded, checks=[], task=task)
        elif draw < 0.6 and (due := waiting + self.those("invalid")):
            self.begin(self.random.choice(due))
        elif running := self.those("open"):
            self.end(self.random.choice(running), self.random.choice([*ENDINGS, "invalid"]))

    def expected(self, n):
        helped, end = self.latest[n]["help"], self.latest[n]["end"]
        if end == "open" and self.lock:
            return "running"
        if helped[:1] == ["teacher"]:
            return "failed"
        if end in ("open", "invalid", None):
            return "invalid" if end else "ungraded"
        return "assisted" if helped else end


def of_monitor(poller):
    counted = {outcome or "ungraded": count for outcome, count in poller.totals.outcomes.items()}
    return Counter(counted, assisted=poller.totals.assisted, running=len(poller.running))


def printed(renderable):
    console = Console(file=io.StringIO(), width=200)
    console.print(renderable)
    return console.file.getvalue()


@pytest.mark.parametrize("seed", range(6))
def test_every_reader_counts_each_attempt_as_its_story_says(tmp_path, seed):
    story = Story(tmp_path / "runs.db", seed)
    with story.log, StoreReader(story.db) as store:
        following = RunPoller(store, store.run())
        plain = PlainDisplay(store, story.id, Console(file=io.StringIO()), only_new=False)
        for turn in range(60):
            story.go_on()
            if story.random.random() < 0.5:  # a reader may miss any number of changes
                continue
            run, expected = store.run(), Counter(map(story.expected, story.latest))
            following.update(run)
            assert of_monitor(following) == of_monitor(RunPoller(store, run)) == expected
            assert f"✓{expected['passed']} ✗{expected['failed']} ⊘{expected['invalid']}" in printed(
                plain.status()
            )
            for outcome in Outcome:
                tasks = {story.plan[n].task for n in story.latest if story.expected(n) == outcome}
                assert tasks_with(store, run, outcome) == tasks
            if turn % 3 == 0:
                expected["invalid"] += story.replaced  # these two also list the attempts that were made again
                rows = report(store, [run]).rows
                for result in ("passed", "failed", "invalid", "ungraded"):
                    assert sum(getattr(row, result) for row in rows) == expected[result]
                assert Counter(each.result for each in stepscope.Store(story.db).attempts()) == expected
    if story.lock:
        story.lock.close()


def test_an_older_store_is_given_the_students_reasons_that_the_fold_gives(tmp_path):
    story = Story(tmp_path / "runs.db", 0)
    with story.log, closing(story.lock):
        for n in [*range(10)] * 4:
            story.begin(n)
        folded = [attempt.student_reason for attempt in story.log.attempts(story.id)]
    with closing(sqlite3.connect(story.db)) as old:
        with closing(sqlite3.connect(f"{FORMAT_2.as_uri()}?immutable=1", uri=True)) as sample:
            kept = {row[1] for row in sample.execute("PRAGMA table_info(attempts)")}
        for column in {row[1] for row in old.execute("PRAGMA table_info(attempts)")} - kept:
            old.execute(f"ALTER TABLE attempts DROP COLUMN {column}")
        for table in ("flags", "labels", "label_answers", "blame_forks"):
            old.execute(f"DROP TABLE {table}")
        old.execute("DROP INDEX events_with_passwords")
        old.executescript("PRAGMA user_version = 2")
    with StoreReader(story.db) as store:
        assert [attempt.student_reason for attempt in store.attempts(story.id)] == folded
    assert set(folded) == {None, "blocked"}

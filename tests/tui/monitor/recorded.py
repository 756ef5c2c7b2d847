"""Writes runs into a real store from events, as an engine would."""

import io
import json

from PIL import Image

from stepscope.attempt.steering import SteeringCommand
from stepscope.data import Blob, to_json
from stepscope.kinds.browser.page import Element, Operation, Page
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason, RunStatus
from stepscope.store.locks import RunLock
from stepscope.store.writer import Log

DIFF = """diff --git a/till.py b/till.py
--- a/till.py
+++ b/till.py
@@ -7,2 +7,2 @@ class Till:
 def total(items):
-    return sum(items)
+    return round(sum(items), 2)
"""

SUITE = {"models": {"jev": {}, "haiku": {}}, "browser": {"back": False}}

TICKETS = [
    ("I was charged twice", "billing"),
    ("Where is my parcel?", "delivery"),
    ("My invoice is wrong", "billing"),
    ("The box came crushed", "delivery"),
]

PLAN = [
    ev.Planned(task="dune", kind="browser", model="jev", setup="plain", repeat=1),
    ev.Planned(task="rounding", kind="coding", model="fixer", setup="stop-hook", repeat=1, scripted=True),
    ev.Planned(task="basket", kind="browser", model="jev", setup="plain", repeat=1),
]


class Recording:
    """A run that is live until `end` or `die`."""

    def __init__(self, db, run_id="7f3a0001", plan=PLAN, suite="shop", epoch=None, resolved=SUITE, **start):
        """With an `epoch` every event has a fixed time."""
        self.now = epoch
        self.db, self.id, self.plan = db, run_id, plan
        self.log, self.lock = Log(db), RunLock.take(db, run_id)
        blobs = {"resolved": Blob.of(json.dumps(resolved)), "files": Blob.of("{}")}
        listed = Blob.of(to_json([planned.model_dump() for planned in plan]))
        self.add(ev.RunStarted(suite=suite, plan=listed, planned=len(plan), versions={}, **blobs, **start))

    def add(self, *events):
        if self.now:
            self.now += 0.25
            events = [event.model_copy(update={"at": self.now}) for event in events]
        self.log.append(self.id, events)

    def start(self, position, goal="Open the details of Dune"):
        return Attempt(self, position, goal)

    def end(self, status=RunStatus.FINISHED, detail=""):
        self.add(ev.RunEnded(status=status, detail=detail))
        self.die()

    def commands(self):
        return [row["command"] for row in self.log.records("SELECT command FROM commands")]

    def last_command(self):
        return SteeringCommand.model_validate_json(
            self.log.records("SELECT argument FROM commands")[-1]["argument"]
        )

    def die(self):
        self.lock.let_go()


class Attempt:
    def __init__(self, run, position, goal):
        planned = run.plan[position]
        self.run, self.id, self.n, self.clock = run, f"a{position:03}{run.id[-4:]}", 0, 0
        counted = {"actions": 60, "decisions": 120} if planned.kind == "browser" else {"turns": 40}
        counted = {"items": 4} if planned.kind == "classify" else counted
        self.emit(
            ev.AttemptStarted, planned=planned, goal=goal, limits={**counted, "seconds": 900, "cost_usd": 0.5}
        )

    def emit(self, kind, **fields):
        self.clock += 0.1
        self.run.add(kind(attempt_id=self.id, step=self.n, clock=self.clock, **fields))

    def begin(self):
        self.n += 1
        self.emit(ev.StepStarted)

    def call(self, request, **fields):
        known = {"cost_usd": 0.01, "cost_source": "reported", "input_tokens": 900, "output_tokens": 12}
        usual = {
            "role": "player",
            "model": "jev",
            "seconds": 0.178,
            "reply": Blob.of('{"answer":42}'),
            **known,
        }
        self.emit(ev.Called, request=Blob.of(request), **usual | fields)

    def observe(self, labels=("Foundation", "Dune", "Add to basket"), text="Science fiction shelf", url=None):
        elements = [
            Element(
                index=index, role="link", label=label, operations=[Operation.CLICK], box=(100, 50, 80, 30)
            )
            if isinstance(label, str)
            else Element(index=index, **label)
            for index, label in enumerate(labels, 1)
        ]
        url = url or f"http://books.example/page-{self.n}"
        self.emit(
            ev.Observed,
            url=url,
            page=Blob.of(Page(url=url, title="Books", text=text, elements=elements, can_go_back=True)),
        )
        jpeg = io.BytesIO()
        Image.new("RGB", (320, 200), "white").save(jpeg, "JPEG")
        self.emit(ev.ScreenshotTaken, screenshot=Blob.of(jpeg.getvalue()))

    def click(self, result="done", call=None, page=None, **decided):
        """With the result "held" it waits before acting."""
        self.begin()
        self.observe(**page or {})
        self.call(**{"request": f'{{"asked":"step {self.n}"}}'} | (call or {}))
        usual = {
            "operation": "CLICK",
            "target": "Dune",
            "target_key": "2",
            "probabilities": {"CLICK": 0.612, "SCROLL_DOWN": 0.3, "DONE": 0.088},
            "target_probabilities": {"click_target": {"1": 0.001, "2": 0.879, "3": 0.12}},
        }
        self.emit(ev.Decided, **usual | decided)
        if result == "held":
            self.emit(ev.Held, why="41% is below 50%")
        else:
            self.emit(ev.Acted, result=result, detail="" if result == "done" else "the element moved")

    def pose(self, text, expected, options=("billing", "delivery")):
        self.begin()
        self.emit(ev.ItemShown, item=self.n, text=Blob.of(text), options=list(options), expected=expected)

    def label(self, n, *answers):
        """Ends item `n`. Each answer is the fields of a decision; with none it is refused."""
        latest, self.n = self.n, n
        for answer in answers:
            self.call("{}")
            self.emit(ev.Decided, **answer)
        self.emit(ev.Acted, result="done" if answers else "refused", detail="" if answers else "HTTP 413")
        self.n = latest

    def release(self):
        self.emit(ev.Released)
        self.emit(ev.Acted, result="done")

    def bash(self, command, output, diff=None, said="Let me look.", status=0, thought=None):
        self.begin()
        self.call('{"messages":[]}', reasoning=thought and Blob.of(thought))
        self.emit(ev.Decided, operation="bash", target=command, text=said)
        self.emit(ev.Ran, tool="bash", command=command, output=Blob.of(output), exit_code=status)
        if diff:
            self.emit(ev.Changed, diff=Blob.of(diff))

    def claim(self, verdict, reason="", fingerprint=None):
        self.begin()
        self.call('{"messages":[]}')
        self.emit(ev.Decided, operation="DONE", text="All finished.")
        self.emit(ev.HookVerdict, hook="tests", verdict=verdict, reason=reason, fingerprint=fingerprint)

    def end(self, outcome=Outcome.PASSED, reason=Reason.DONE, checks=(), detail=""):
        self.emit(ev.Graded, checks=[ev.Check(text=text, passed=passed) for text, passed in checks])
        self.emit(ev.AttemptEnded, outcome=outcome, reason=reason, detail=detail)


def finished_run(db, **start):
    """A passed browser attempt, a coding attempt blocked twice, and a browser attempt with a stale step."""
    run = Recording(db, **start)
    dune = run.start(0)
    for _ in range(3):
        dune.click()
    dune.end(checks=[("the URL matches", True)])
    rounding = run.start(1, "Round totals to cents")
    rounding.bash("cat till.py", "def total(items): ...")
    rounding.claim("block", "2 failed", "c0ffee01")
    rounding.bash("sed -i s/sum/round/ till.py", "edited", DIFF)
    rounding.claim("block", "2 failed", "c0ffee01")
    rounding.claim("allow")
    checks = [("totals are rounded", True), ("refunds are rounded", False)]
    rounding.end(Outcome.FAILED, Reason.FALSE_DONE, checks, "1 of 2 checks failed")
    basket = run.start(2, "Empty the basket")
    basket.click("stale")
    basket.click()
    basket.end(Outcome.INVALID, Reason.TRUNCATED)
    run.end()
    return run, [dune.id, rounding.id, basket.id]


def long_run(db, steps=200, edit=137, **start):
    """A coding attempt that reads files, fails a command at every 40th step, and makes one edit."""
    run = Recording(db, plan=PLAN[1:2], **start)
    attempt = run.start(
        0, "# Round totals\n\nTotals are off by a cent.\n" + "Keep the public API as it is. " * 9
    )
    events, add, run.add = [], run.add, lambda *more: events.extend(more)
    for n in range(1, steps + 1):
        if n == edit:
            thought = "Floats add up to 0.30000000000000004, so `total` must round."
            said = "## Plan\n- **Round** once, at the end\n- leave `__init__.py` alone"
            attempt.bash(
                "sed -i 's/sum(items)/round(sum(items), 2)/' till.py", "", DIFF, said, thought=thought
            )
        elif n % 40:
            attempt.bash(f"cat part_{n}.py", "".join(f"line {row} of part {n}\n" for row in range(30)))
        else:
            attempt.bash("pytest -q", "F.\nAssertionError: 0.30000000000000004 != 0.3\n1 failed", status=1)
    attempt.end(checks=[("totals are rounded", True)])
    add(*events)
    run.add = add
    run.end()
    return attempt.id


def helped_run(db, **start):
    """Four items; a browser attempt that is escalated, blocked and taken over; an import without times."""
    kinds = {"team": "classify", "dune": "browser", "fix": "coding"}
    plan = [
        ev.Planned(task=task, kind=kind, model="jev", setup="plain", repeat=1) for task, kind in kinds.items()
    ]
    run = Recording(db, plan=plan, **start)
    team = run.start(0, "Which team?")
    for text, expected in TICKETS:
        team.pose(text, expected)
    unsure = {"operation": "billing", "probabilities": {"billing": 0.55, "delivery": 0.45}}
    sure = {"operation": "delivery", "probabilities": {"billing": 0.03, "delivery": 0.97}}
    team.label(2, unsure, sure | {"by": "escalation", "model": "haiku"})
    team.label(4)
    team.label(1, {"operation": "billing", "probabilities": {"billing": 0.9, "delivery": 0.1}})
    team.label(3, sure)
    team.emit(ev.AttemptEnded, outcome=Outcome.FAILED, reason=Reason.WRONG, score=50)

    dune = run.start(1)
    dune.click("held")
    second = {"target": "Foundation", "target_key": "1", "probabilities": {"CLICK": 0.99, "DONE": 0.01}}
    dune.emit(ev.Decided, operation="CLICK", by="escalation", model="haiku", **second)
    dune.release()
    dune.begin()
    dune.observe()
    dune.emit(ev.Decided, operation="DONE", probabilities={"DONE": 0.8, "CLICK": 0.2})
    checked = {"probabilities": {"done": 0.12, "not_done": 0.88}, "grader_passed": False}
    dune.emit(ev.HookVerdict, hook="done-check", verdict="block", reason="Not yet.", **checked)
    dune.emit(ev.TookOver, teacher="opus", reason=Reason.STUCK, detail="no way on")
    dune.click(by="teacher", model="opus")
    dune.end()

    fix = run.start(2, "Fix the till")
    fix.emit(
        ev.Imported, format="codex", file="/far/away/session.jsonl", claim="all green", notes=["cut short"]
    )
    for command in ("ls", "grep -r rounding ."):
        fix.begin()
        fix.emit(ev.Decided, operation="bash", target=command)
        fix.emit(ev.Ran, tool="bash", command=command, output=Blob.of(""), answered=command == "ls")
    fix.emit(ev.AttemptEnded, outcome=None, reason=Reason.DONE)
    run.end()
    return run, [team.id, dune.id, fix.id]


def contest(db, models=("jev", "haiku", "local"), repeats=1, **start):
    """Each model plays two tasks. On `dune` all but the first go astray at step 2; on `emma` all agree."""
    plan = [
        ev.Planned(task=task, kind="browser", model=model, setup="plain", repeat=repeat)
        for task in ("dune", "emma")
        for model in models
        for repeat in range(1, repeats + 1)
    ]
    run, ids = Recording(db, plan=plan, **start), []
    for position, planned in enumerate(plan):
        attempt = run.start(position)
        attempt.click()
        if planned.task == "dune" and planned.model != models[0]:
            close = {"click_target": {"1": 0.48, "2": 0.44, "3": 0.08}}
            attempt.click(target="Foundation", target_key="1", target_probabilities=close)
            attempt.end(Outcome.FAILED, Reason.STUCK)
        else:
            attempt.click()
            attempt.click(page={"labels": ["Foundation", "Dune", "Checkout"], "text": "1 in your basket"})
            attempt.end()
        ids.append(attempt.id)
    run.end()
    return run, ids

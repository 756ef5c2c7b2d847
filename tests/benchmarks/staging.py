"""The events of browser attempts, as an engine would log them, for benchmarks of what reads a store."""

from stepscope.data import Blob
from stepscope.kinds.browser.page import Element, Operation, Page
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason
from stepscope.store.reader import PLAN

LINKS = 30


def place(number):
    return ev.Planned(
        task=f"task-{number // 2}", kind="browser", model=f"m{number % 2}", setup="plain", repeat=1
    )


def run_start(attempts):
    plan = Blob(PLAN.dump_json([place(number) for number in range(attempts)]))
    empty = Blob(b"{}")
    return ev.RunStarted(
        suite="staged", resolved=empty, plan=plan, files=empty, planned=attempts, versions={}
    )


def attempt(attempt_id, planned, steps):
    limits = {"actions": 60, "decisions": 120, "seconds": 900}
    yield ev.AttemptStarted(attempt_id=attempt_id, planned=planned, goal="Open the last book", limits=limits)
    for n in range(1, steps + 1):
        here = {"attempt_id": attempt_id, "step": n, "clock": n}
        page, key = _page(n), str(n % LINKS + 1)
        targets = {str(index): 0.01 for index in range(1, 6)} | {key: 0.95}
        usage = {"seconds": 0.18, "input_tokens": 2000, "output_tokens": 30, "cost_usd": 0.0001}
        yield ev.StepStarted(**here)
        yield ev.Observed(**here, url=page.url, page=Blob.of(page))
        yield ev.Called(**here, **usage, role="player", model=planned.model, request=Blob.of(page))
        yield ev.Decided(
            **here,
            operation="CLICK",
            target=f"Book {n}.{key}",
            target_key=key,
            probabilities={"CLICK": 0.8, "SCROLL_DOWN": 0.15, "DONE": 0.05},
            target_probabilities={"click_target": targets},
        )
        yield ev.Acted(**here, result="done")
    yield ev.AttemptEnded(
        attempt_id=attempt_id, step=steps, clock=steps, outcome=Outcome.PASSED, reason=Reason.DONE
    )


def _page(n):
    elements = [
        Element(index=index, role="link", label=f"Book {n}.{index}", operations=[Operation.CLICK])
        for index in range(1, LINKS + 1)
    ]
    text = "\n".join(f"{element.label} is in stock, and ships tomorrow." for element in elements)
    return Page(url=f"http://books.example/shelf-{n}/", title=f"Shelf {n}", text=text, elements=elements)

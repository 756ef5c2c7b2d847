"""Rules that hold for any input: of the fold, the budgets and the sanitiser. The examples never vary."""

import asyncio
import tempfile
import unicodedata
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, configuration, example, given, settings
from hypothesis import strategies as st

from stepscope import Answer, DecisionModel, Reply
from stepscope.attempt.context import AttemptContext, SandboxPolicy
from stepscope.data import Blob
from stepscope.kinds.browser.driver import Refused, Stale
from stepscope.kinds.browser.page import Element, FinalPage, Page
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.models.services import Services
from stepscope.runs.plan import plan
from stepscope.store.verify import verify
from stepscope.store.writer import Log
from stepscope.suite.load import load
from stepscope.suite.source import Source
from stepscope_tui.text import clean, one_line
from support.stored import attempt, store_run

# Hypothesis keeps caches even without an example database, by default in the checkout.
_CACHES = tempfile.TemporaryDirectory()
configuration.set_hypothesis_home_dir(_CACHES.name)


def seeded(examples):
    unhurried = {"deadline": None, "suppress_health_check": list(HealthCheck)}
    return settings(max_examples=examples, derandomize=True, database=None, **unhurried)


words = st.text(max_size=8)
calls = st.builds(
    ev.Called,
    role=st.sampled_from(["player", "helper", "verifier"]),
    model=st.just("m"),
    request=words.map(Blob.of),
    seconds=st.floats(0, 9),
    error=st.none() | st.just("HTTP 500"),
    cost_usd=st.none() | st.integers(0, 30).map(lambda n: n / 100),
    input_tokens=st.none() | st.integers(0, 10**6),
)
decisions = st.builds(
    ev.Decided,
    operation=st.sampled_from(["CLICK", "DONE"]),
    target=words,
    by=st.sampled_from(["model", "person"]),
)
doings = st.one_of(
    calls,
    decisions,
    st.builds(ev.Acted, result=st.sampled_from(["done", "stale", "refused"])),
    st.builds(ev.HookVerdict, hook=words, verdict=st.sampled_from(["allow", "block", "error"]), reason=words),
)


@st.composite
def logs(draw):
    """The events of an attempt that is still running."""
    start = attempt("task", "m")[0]
    steps = draw(st.lists(st.lists(doings, max_size=4), max_size=5))
    numbered = [(n, event) for n, step in enumerate(steps, 1) for event in (ev.StepStarted(), *step)]
    return [start] + [
        event.model_copy(update={"attempt_id": start.attempt_id, "step": n, "clock": float(clock)})
        for clock, (n, event) in enumerate(numbered)
    ]


def folded(run_id, events):
    view = AttemptView(run_id, events[0])
    for event in events[1:]:
        view.apply(event)
    return view


@seeded(80)
@given(logs())
def test_the_folds_totals_are_those_of_the_events_and_unknown_is_never_zero(events):
    view = folded("run", events)
    summary, made = view.summary, [event for event in events if isinstance(event, ev.Called)]
    costs, tokens = [call.cost_usd for call in made], [call.input_tokens for call in made]
    assert summary.known_cost_usd == pytest.approx(sum(filter(None, costs)))
    assert summary.unknown_costs == costs.count(None)
    assert summary.cost_usd == (None if None in costs else summary.known_cost_usd)
    assert summary.input_tokens == (None if None in tokens else sum(tokens))
    assert summary.blocks == sum(getattr(event, "verdict", None) == "block" for event in events)
    assert summary.actions == sum(getattr(event, "result", None) == "done" for event in events)
    assert summary.assisted == any(getattr(event, "by", None) == "person" for event in events)
    for step in view.steps:  # a replay shows at each step what the live view showed then
        then = folded("run", [event for event in events if event.step <= step.n]).summary
        assert (step.actions, step.known_cost_usd, step.clock) == (
            then.actions,
            then.known_cost_usd,
            then.seconds,
        )


@seeded(25)
@given(events=logs(), data=st.data())
def test_the_store_agrees_with_the_fold_however_events_are_batched(tmp_path_factory, events, data):
    db = tmp_path_factory.mktemp("fold") / "store.db"
    run_id, done = store_run(db, []), 0
    while done < len(events):
        with Log(db) as log:  # a new writer each time, as after a restart
            size = data.draw(st.integers(1, len(events) - done))
            log.append(run_id, events[done : (done := done + size)])
            assert log.attempts(run_id) == [folded(run_id, events[:done]).summary]
            assert verify(log).damage == []


class Endless:
    """A browser, its one tab and the attempt's channel, in memory. Each action leads to a new page."""

    traffic = downloads = None

    def __init__(self, moves):
        self.moves, self.asked, self.actions, self.events = moves, 0, 0, []

    def open(self, url, **_):
        return nullcontext(self)

    async def observe(self):
        link = Element(index=1, role="link", label="Next", operations=["CLICK"])
        return Page(url=f"http://shop.test/{self.actions}", title="", text=str(self.actions), elements=[link])

    async def act(self, action):
        if trouble := self.moves[self.asked - 1][1]:
            raise trouble("no")
        self.actions += 1

    async def final(self, selectors):
        return FinalPage(url="http://shop.test/", title="", text="", loaded=True)

    def emit(self, event):
        if isinstance(event, ev.AttemptEvent):
            self.events.append(event)

    async def commit(self, event):
        self.emit(event)


async def played(limits, world):
    """The real attempt and browser loop, with a model that clicks through its moves and then says DONE."""

    class Clicker(DecisionModel):
        async def choose(self, state, questions):
            world.asked += 1
            if world.asked > len(world.moves):
                return Reply({"operation": Answer("DONE")}, cost_usd=0)
            price = world.moves[world.asked - 1][0]
            return Reply({"operation": Answer("CLICK")}, cost_usd=None if price is None else price / 100)

    task = {"id": "t", "kind": "browser", "url": "http://shop.test/", "goal": "Go on"}
    tables = {"name": "s", "limits": limits, "models": {"clicker": {"api": Clicker}}, "tasks": [task]}
    suite = load(Source("", tables, Path()), screenshots=False)
    services = Services()
    await services.shared("browser", lambda: nullcontext(world))
    await AttemptContext(plan(suite)[0], suite.tasks[0], suite, SandboxPolicy(), services, world).run()
    return folded("run", world.events).summary


prices = st.sampled_from([10, 10, 10, 5, 0, 20, None])
troubles = st.sampled_from([None, None, None, Stale, Refused])


@seeded(150)
@given(
    actions=st.integers(1, 8),
    decisions=st.integers(1, 10),
    money=st.sampled_from([None, 10, 25, 30, 80]),  # in cents; eight floats of 0.1 add up to less than 0.8
    moves=st.lists(st.tuples(prices, troubles), min_size=3, max_size=12),
)
@example(actions=9, decisions=10, money=80, moves=[(10, None)] * 9)
def test_no_budget_is_passed_and_none_ends_an_attempt_early(actions, decisions, money, moves):
    world = Endless(moves)
    limits = {"actions": actions, "decisions": decisions, "cost_usd": money and money / 100}
    summary = asyncio.run(played(limits, world))
    paid = [price for price, _ in moves[: world.asked]] + [0] * (world.asked > len(moves))

    assert summary.actions == world.actions <= actions
    assert summary.steps == world.asked <= decisions
    if money:  # only the last call may pass the limit, or be of unknown cost
        assert None not in paid[:-1] and sum(paid[:-1]) < money
    justified = {
        "done": world.asked > len(moves),
        "action_limit": world.actions == actions,
        "decision_limit": world.asked == decisions,
        "cost_limit": money and sum(filter(None, paid)) >= money,
        "cost_unknown": money and None in paid,
        "stuck": any(trouble for _, trouble in moves[: world.asked]),
    }
    assert justified.get(summary.reason), summary


REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
ATTACKS = [
    "\x1b[2J",
    "\x1b]52;c;QQ==\x07",
    "\x9b",
    "\r",
    "\r\n",
    "\n",
    "\t",
    "\x08",
    "\u202e",
    "\u2066",
    "\ud83d",
]
hostile = st.lists(st.sampled_from(ATTACKS) | st.characters(exclude_categories=()), max_size=30).map("".join)


@seeded(200)
@given(hostile, st.integers(1, 20))
def test_sanitised_text_cannot_steer_a_terminal(text, most):
    shown, line = clean(text), one_line(text, most)
    for character in shown.replace("\n", "") + line:
        assert unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp")
        assert unicodedata.bidirectional(character) not in REORDERING
    assert clean(shown) == shown and shown.count("\n") == text.count("\n") and len(line) <= most


@seeded(100)
@given(st.text(st.characters(categories=("L", "M", "N", "P", "S", "Zs"))))
def test_ordinary_text_is_shown_as_it_is(text):
    assert clean(text) == text

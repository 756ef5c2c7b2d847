"""The shipped head on the real encoder. None of these pages or goals is among its examples."""

import asyncio
import json
from contextlib import nullcontext

import pytest

from stepscope.errors import StopAttempt
from stepscope.kinds.browser import questions
from stepscope.kinds.browser.page import Element, OffScreen, Page
from stepscope.log.outcomes import Reason
from stepscope.models.base import ModelContext, Question
from stepscope.models.services import Services
from stepscope_adapters.models.local.model import Local, LocalConfig

CONFIG = LocalConfig(api="local")
BIRDS = ("Barn Owl", "Snowy Owl", "Kingfisher", "Grey Heron")


@pytest.fixture
async def seated():
    """Gives a new `local` and the list of its calls. All share one loaded model, as in a run."""
    services = Services()

    def context():
        calls = []
        return Local(ModelContext("local", CONFIG, None, services, calls.append, nullcontext)), calls

    yield context
    await services.aclose()


def page(*elements, title="Bird prints", **keys):
    numbered = [Element(index=index, **element) for index, element in enumerate(elements, 1)]
    text = "\n".join([title, *(element.context or element.label for element in numbered)])
    return Page(url="http://birds.example/", title=title, text=text, elements=numbered, **keys)


def control(role, label, operation="CLICK", **keys):
    return {"role": role, "label": label, "operations": [operation], **keys}


def listing(birds=BIRDS, **keys):
    rows = [(control("link", b), control("button", "Add to cart", context=f"{b} $12")) for b in birds]
    return page(control("link", "Home"), *(element for row in rows for element in row), **keys)


def clicked(label, **keys):
    return {"action": label, "kind": "click", "text": None, "page_changed": True, **keys}


async def decide(model, goal, page, history=()):
    return await model.decide(questions.state(page, history), questions.questions(goal, page))


async def move(model, goal, page, history=()):
    answers = await decide(model, goal, page, history)
    operation = answers["operation"].choice
    target = answers.get(f"{operation.lower()}_target")
    return (operation, target.choice) if target else operation


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Open the Snowy Owl page.", ("CLICK", "4")),
        ("Open the Barn Owl page.", ("CLICK", "2")),
        ("Add the Kingfisher to the cart.", ("CLICK", "7")),
        ("Put the Grey Heron in my cart.", ("CLICK", "9")),
        ("Open the Puffin page.", "SCROLL_DOWN"),
    ],
)
async def test_the_goal_decides_the_move(seated, goal, expected):
    assert await move(seated()[0], goal, listing(below=OffScreen(pixels=600, elements=8))) == expected


async def test_done_only_once_all_of_the_goal_is(seated):
    model, history = seated()[0], [clicked("Kingfisher")]
    details = page(control("link", "Home"), control("button", "Add to cart"), title="Kingfisher")
    assert await move(model, "Open the Kingfisher page.", details, history) == "DONE"
    assert await move(model, "Open the Kingfisher page and add it to the cart.", details, history) == (
        "CLICK",
        "2",
    )


async def test_a_search_without_a_button_is_sent_with_enter(seated):
    def searching(value, **keys):
        box = control("searchbox", "Search", "TYPE_TEXT", input_type="search", value=value)
        return page(control("link", "Home"), box, control("link", "Wrens"), **keys)

    model, typed = (
        seated()[0],
        {"action": "Search", "kind": "type_text", "text": "owls", "page_changed": True},
    )
    assert await move(model, "Search for owls.", searching("")) == ("TYPE_TEXT", "2")
    assert await move(model, "Search for owls.", searching("owls", focused=2), [typed]) == "PRESS_ENTER"


async def test_a_dropdown_entry_is_chosen(seated):
    frames = control("combobox", "Frame", "SELECT", value="None", options=["None", "Oak", "Dark oak", "Ash"])
    assert await move(seated()[0], "Set the frame to Dark oak.", page(frames)) == ("SELECT", "1:3")


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Add the cheapest print to the cart.", "7"),
        ("Add the most expensive print to the cart.", "5"),
        ("Open the second print.", "4"),
    ],
)
async def test_a_row_is_found_by_its_price_or_place(seated, goal, expected):
    rows = [f"{bird} ${price}" for bird, price in zip(BIRDS, (12, 30, 9, 15), strict=True)]
    pairs = [
        (control("link", bird), control("button", "Add to cart", context=row))
        for bird, row in zip(BIRDS, rows, strict=True)
    ]
    shown = page(control("link", "Home"), *(element for pair in pairs for element in pair))
    text = "\n".join(["Home", "Bird prints", *(f"{row} Add to cart" for row in rows)])
    assert await move(seated()[0], goal, shown.model_copy(update={"text": text})) == ("CLICK", expected)


async def test_text_is_taken_from_the_page_only_if_the_goal_points_there(seated):
    shown = page(control("textbox", "Coupon", "TYPE_TEXT"), title="Your coupon code is OWL-77.")
    for goal, expected in [
        ("Enter the code shown on the page.", "OWL-77"),
        ("Enter the code WREN5.", "WREN5"),
    ]:
        assert (
            await seated()[0].write(questions.helper_request(goal, shown.elements[0], shown, [])) == expected
        )


async def test_part_of_the_options_keeps_their_odds(seated):
    model, goal, shown = seated()[0], "Open an owl.", listing()
    whole = (await decide(model, goal, shown))["click_target"].probabilities
    asked = questions.questions(goal, shown)["click_target"]
    part = Question(asked.instructions, {key: asked.options[key] for key in ("2", "4")})
    answers = await model.decide(questions.state(shown, []), {"click_target": part})
    assert list(whole) == list(asked.options)
    assert sum(whole.values()) == pytest.approx(1)
    assert answers["click_target"].probabilities == pytest.approx(
        {key: whole[key] / (whole["2"] + whole["4"]) for key in ("2", "4")}
    )


async def test_other_attempts_change_no_probability(seated):
    goals = [f"Add the {bird} to the cart." for bird in BIRDS]
    together = await asyncio.gather(*(decide(seated()[0], goal, listing()) for goal in goals))
    services = Services()
    alone = Local(ModelContext("local", CONFIG, None, services, lambda call: None, nullcontext))
    assert await decide(alone, goals[-1], listing()) == together[-1] != together[0]
    await services.aclose()


async def test_each_call_is_recorded_as_free(seated):
    model, calls = seated()
    answers = await decide(model, "Open the Barn Owl page.", listing())
    (call,) = calls
    request, reply = json.loads(call.request), json.loads(call.reply)
    assert request["state"] == questions.state(listing(), [])
    assert request["questions"]["click_target"]["criteria"]["2"] == "Barn Owl (link)"
    assert reply["answers"]["operation"]["probabilities"] == answers["operation"].probabilities
    assert (call.cost_usd, call.model_version) == (0, Local.prepare(CONFIG))


async def test_a_cancelled_call_is_recorded_and_frees_the_model(seated):
    model, calls = seated()
    await decide(model, "Open the Barn Owl page.", listing())
    slow = asyncio.create_task(decide(model, "Open it.", listing([f"Bird {n}" for n in range(100)])))
    loaded = await model.context.services.shared("local model", None)
    while not loaded.turn.locked():
        await asyncio.sleep(0)
    slow.cancel()
    assert await move(model, "Open the Barn Owl page.", listing()) == ("CLICK", "2")
    assert [call.error for call in calls] == [None, "CancelledError", None]


async def test_a_text_is_classified_by_all_of_it_whatever_the_order_of_the_options(seated):
    async def shares(text, options):
        question = Question({"question": "What is this about?"}, dict(options))
        return (await seated()[0].decide({"text": text}, {"label": question}))["label"].probabilities

    options = [("a", "Birds and other animals"), ("b", "Cooking and food"), ("c", "")]
    owls, soup = "An owl nests in our barn. ", "Simmer the soup and add salt. "
    assert (await shares(owls, options))["a"] > 0.6
    assert (await shares(owls * 20 + soup * 200, options))["b"] > 0.6
    assert await shares(soup, options) == pytest.approx(await shares(soup, options[::-1]), abs=1e-5)
    assert await shares("", options) == pytest.approx(dict.fromkeys("abc", 1 / 3))


@pytest.mark.parametrize("text", ["", "…", "日本語のページを開く", '"" \ud83d', "word " * 3000], ids=range(5))
async def test_odd_text_still_gets_an_answer(seated, text):
    shown = page(
        control("link", text[:50].encode(errors="replace").decode()), control("textbox", "", "TYPE_TEXT")
    )
    answers = await decide(seated()[0], text, shown, [clicked(None, refused="covered")])
    assert sum(answers["operation"].probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("goal", "label", "expected"),
    [
        ('Log in with username "kim" and password "p4ss word".', "Username", "kim"),
        ('Log in with username "kim" and password "p4ss word".', "Password", "p4ss word"),
        ("Sign up as Mary Shelley with the email mary@birds.example.", "Full name", "Mary Shelley"),
        ("Sign up as Mary Shelley with the email mary@birds.example.", "Email", "mary@birds.example"),
        ("Search for wading birds and open the first result.", "Search", "wading birds"),
    ],
)
async def test_field_text_comes_from_the_goal(seated, goal, label, expected):
    shown = page(control("textbox", label, "TYPE_TEXT"))
    assert await seated()[0].write(questions.helper_request(goal, shown.elements[0], shown, [])) == expected


async def test_a_goal_without_text_is_a_helper_error(seated):
    shown = page(control("textbox", "Name", "TYPE_TEXT"))
    with pytest.raises(StopAttempt, match="nothing in the goal") as ended:
        await seated()[0].write(questions.helper_request("?!", shown.elements[0], shown, []))
    assert ended.value.reason is Reason.HELPER_ERROR

from contextlib import nullcontext

import pytest

from stepscope.data import to_json
from stepscope.errors import StopAttempt
from stepscope.log.outcomes import Reason
from stepscope.models.base import Answer, Model, ModelContext, Question
from stepscope.models.decisions import Malformed, Sampled, ask
from stepscope.models.services import Services
from stepscope.suite.models import ModelConfig

STATE = {"page": "Shop"}
OPERATION = Question({}, {"CLICK": "Click", "SELECT": "Select", "DONE": "Stop"})


class Fond(Model):
    """Chooses its favourites where they are offered, else the first option. `given` overrides an answer."""

    def __init__(self, *favourites, given=None, **keys):
        super().__init__(
            ModelContext("m", ModelConfig(api="systemone", **keys), None, Services(), print, nullcontext)
        )
        self.favourites, self.given, self.asked = favourites, given or {}, []

    async def decide(self, state, questions):
        assert state == STATE
        self.asked.append(questions)
        answers = {}
        for name, question in questions.items():
            choice = next(
                option for option in (*self.favourites, *question.options) if option in question.options
            )
            answers[name] = Answer(choice, {option: float(option == choice) for option in question.options})
        return {name: answer for name, answer in (answers | self.given).items() if answer}


def links(count):
    return Question({"goal": "Open it"}, {str(n): f"Link number {n}" for n in range(count)})


FOLLOW_UPS = {"CLICK": "click_target", "SELECT": "select_target"}


async def decide(model, operation=OPERATION, **targets):
    return await ask(model, STATE, {"operation": operation, **targets}, FOLLOW_UPS)


async def ending(model, **targets):
    with pytest.raises(StopAttempt) as ended:
        await decide(model, **targets)
    return ended.value.reason


async def test_all_that_fits_is_one_request_and_a_single_option_is_not_sent():
    model = Fond("CLICK", "25", max_options=26)
    answers = await decide(model, click_target=links(26), select_target=links(1))
    assert [list(questions) for questions in model.asked] == [["operation", "click_target"]]
    assert answers["click_target"].choice == "25"
    assert answers["select_target"] == Answer("0", {"0": 1.0})


@pytest.mark.parametrize(("only", "requests"), [("DONE", 0), ("CLICK", 1)])
async def test_a_single_operation_needs_a_request_only_for_its_target(only, requests):
    model = Fond()
    answers = await decide(model, Question({}, {only: "It"}), click_target=links(3))
    assert (answers["operation"].choice, len(model.asked)) == (only, requests)


@pytest.mark.parametrize(("count", "limit"), [(27, 26), (200, 26), (1000, 26), (4, 3), (9, 2)])
async def test_rounds_find_any_option_within_the_limit(count, limit):
    for wanted in (0, count // 2, count - 1):
        model = Fond("CLICK", str(wanted), max_options=limit)
        answer = (await decide(model, click_target=links(count)))["click_target"]
        parts = [questions["click_target"] for questions in model.asked if "click_target" in questions]
        assert answer.choice == str(wanted)
        assert all(2 <= len(part.options) <= limit for part in parts)
        assert all(part.instructions == {"goal": "Open it"} for part in parts)
        assert answer.probabilities.keys() == parts[-1].options.keys()


@pytest.mark.parametrize("operation", ["DONE", "SELECT"])
async def test_no_rounds_are_spent_on_a_question_that_is_not_needed(operation):
    model = Fond(operation, max_options=26)
    answers = await decide(model, click_target=links(200), select_target=links(5))
    assert (list(answers), len(model.asked)) == (["operation", "select_target"], 1)


async def test_too_many_bytes_are_decided_in_rounds_too():
    model = Fond("CLICK", "77", max_bytes=500)
    assert (await decide(model, click_target=links(100)))["click_target"].choice == "77"
    assert max(len(to_json(q.options)) for questions in model.asked for q in questions.values()) < 500


@pytest.mark.parametrize(
    "keys",
    [{"max_options": 26, "overflow": "refuse"}, {"max_bytes": 500, "overflow": "refuse"}, {"max_bytes": 20}],
)
async def test_refusal_comes_before_any_request(keys):
    model = Fond("DONE", **keys)
    assert (await ending(model, click_target=links(27)), model.asked) == (Reason.REQUEST_REFUSED, [])


@pytest.mark.parametrize(
    "answer",
    [
        Answer("1", None),
        Answer("1", {"0": 0.33, "1": 0.33, "2": 0.33}),
        Answer("1", {"0": 0.51, "1": 0.5, "2": 0}),
        Sampled("1", {"1": 0.1}),
    ],
)
async def test_sound_answers_are_kept_as_received(answer):
    answers = await decide(Fond(given={"click_target": answer}), click_target=links(3))
    assert answers["click_target"] is answer


async def test_rounding_may_swallow_much_of_a_long_list():
    answer = Answer("0", dict.fromkeys(links(200).options, 0.0) | {"0": 0.4})
    assert (await decide(Fond(given={"click_target": answer}), click_target=links(200)))[
        "click_target"
    ] is answer


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (None, Reason.REQUEST_REFUSED),
        (Malformed(), Reason.API_ERROR),
        (Answer("7"), Reason.API_ERROR),
        (Answer("1", {"1": 0.5, "7": 0.5}), Reason.API_ERROR),
        (Answer("1", {"1": 0.1}), Reason.API_ERROR),
        (Answer("1", {"1": float("nan")}), Reason.API_ERROR),
        (Answer("1", {"1": 1.5, "0": -0.5}), Reason.API_ERROR),
        (Sampled("1", {"1": 0.9, "0": 0.9}), Reason.API_ERROR),
    ],
)
async def test_a_bad_answer_matters_only_where_it_is_needed(answer, reason):
    given = {"click_target": answer}
    assert await ending(Fond("CLICK", given=given), click_target=links(3)) is reason
    assert list(await decide(Fond("DONE", given=given), click_target=links(3))) == ["operation"]


async def test_an_option_from_another_round_was_not_offered():
    model = Fond(given={"click_target": Answer("39")}, max_options=26)
    assert await ending(model, click_target=links(40)) is Reason.API_ERROR

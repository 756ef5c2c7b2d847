"""How often each 95% interval holds the true value, in seeded simulations. `pytest -s` prints the figures."""

from itertools import combinations_with_replacement, product

import numpy
import pytest
from scipy.stats import binom, binomtest

from stepscope.analysis import statistics
from stepscope.kinds.classify import scoring
from stepscope.kinds.classify.answer_sheet import AnswerSheet, Mark, Truth
from stepscope_tui.report import intervals

# Parameters of the beta distribution that each task's chance of passing is drawn from.
TASKS = {"alike": (50, 50), "mixed": (1, 1), "all or nothing": (0.1, 0.1), "easy": (4.5, 0.5), "hard": (1, 4)}


def coverage(name, found, truth):
    assert all(low < high for low, high in found)
    held = numpy.mean([low <= truth <= high for low, high in found])
    print(f"{name}: {held:.1%}")
    return held


def rates(random, tasks, count, repeats, trials=1000):
    return random.binomial(repeats, random.beta(*TASKS[tasks], (trials, count))) / repeats


def mean_of(tasks):
    return TASKS[tasks][0] / sum(TASKS[tasks])


@pytest.mark.parametrize("count", [3, 5, 10, 30])
def test_pass_rates_with_repeats(count):
    random = numpy.random.default_rng(count)
    for tasks in TASKS:
        for repeats in (2, 5):
            found = [statistics.mean_interval(each) for each in rates(random, tasks, count, repeats).tolist()]
            assert coverage(f"rate, {count} {tasks} × {repeats}", found, mean_of(tasks)) >= 0.92


def test_the_simulation_catches_a_bootstrap():
    random = numpy.random.default_rng(0)
    means = random.choice(rates(random, "easy", 5, 2, 300), (400, 5), axis=1).mean(axis=2)
    low, high = numpy.quantile(means, [0.025, 0.975], axis=1)
    assert numpy.mean((low <= 0.9) & (high >= 0.9)) < 0.7


@pytest.mark.parametrize("count", [3, 6, 12])
def test_differences_with_repeats(count):
    random = numpy.random.default_rng(count)
    for a, b in [("mixed", "mixed"), ("easy", "hard"), ("easy", "all or nothing"), ("alike", "hard")]:
        leads = (rates(random, a, count, 3, 500) - rates(random, b, count, 3, 500)).tolist()
        found = [statistics.difference_interval(each, statistics.paired_permutation(each)) for each in leads]
        assert coverage(f"difference, {count} {a} less {b}", found, mean_of(a) - mean_of(b)) >= 0.92


@pytest.mark.parametrize("count", [1, 2, 3, 5, 6, 7, 10])
def test_no_difference_of_two_repeats_contradicts_its_test(count):
    for leads in combinations_with_replacement([-1, -0.5, 0, 0.5, 1], count):
        p = statistics.paired_permutation(leads)
        low, high = statistics.difference_interval(leads, p)
        assert -1 <= low <= numpy.mean(leads) <= high <= 1 and low < high
        assert (low > 0 or high < 0) == (p < 0.05)


def marks(right, size, labels="ab"):
    """Groups of `size` items with one label each."""
    truths = [Truth(f"t{n}", labels[n // size % len(labels)], f"g{n // size}") for n in range(len(right))]
    return [Mark(truth, truth.label if hit else None) for truth, hit in zip(truths, right, strict=True)]


@pytest.mark.parametrize(("groups", "size"), [(2, 10), (6, 5), (20, 1), (30, 3)])
def test_classify_scores_and_their_differences(groups, size):
    def score(tasks):
        chances = random.beta(*TASKS[tasks], groups).repeat(size)
        return scoring.score(marks(random.random(groups * size) < chances, size))

    random = numpy.random.default_rng(groups)
    scores = {tasks: [score(tasks) for _ in range(200)] for tasks in ("all or nothing", "easy")}
    for tasks, found in scores.items():
        name = f"score, {groups} {tasks} groups of {size}"
        assert coverage(name, [each.interval for each in found], 100 * mean_of(tasks)) >= 0.92
    leads = [(b - a).interval for a, b in zip(*scores.values(), strict=True)]
    assert coverage(f"lead, {groups} groups of {size}", leads, 40) >= 0.92


@pytest.mark.parametrize(("groups", "size"), [(2, 2), (2, 10), (4, 5), (8, 3), (20, 2)])
@pytest.mark.parametrize("per_group", [False, True], ids=["a toss per item", "a toss per group"])
def test_a_coin_does_not_pass(groups, size, per_group):
    random, passed = numpy.random.default_rng(groups), 0
    for _ in range(200):
        tosses = random.random(groups).repeat(size) if per_group else random.random(groups * size)
        sheet = AnswerSheet(labels=["a", "b"], marks=marks(tosses < 0.5, size))
        passed += scoring.is_above_chance(scoring.score(sheet.marks), sheet)
    print(f"coin, {groups} groups of {size}: {passed} of 200")
    assert passed <= 9  # 5 are expected at 2.5%


@pytest.mark.parametrize(("a", "b"), [(5, 5), (10, 10), (15, 15), (30, 6)])
def test_a_coin_of_any_bias_passes_single_items_at_most_one_time_in_forty(a, b):
    """Summed over every outcome, with `a` and `b` items of the two labels."""

    def answers(label, count, right):
        return [Mark(Truth(f"{label}{n}", label, ""), label if n < right else None) for n in range(count)]

    passes = numpy.zeros((a + 1, b + 1))
    for i, j in product(range(a + 1), range(b + 1)):
        passes[i, j] = scoring.score(answers("a", a, i) + answers("b", b, j)).interval[0] > 50
    biases = numpy.linspace(0.1, 0.9, 9)
    worst = max(binom.pmf(range(a + 1), a, q) @ passes @ binom.pmf(range(b + 1), b, 1 - q) for q in biases)
    print(f"coin, {a} and {b} items: {worst:.1%}")
    assert 0 < worst <= 0.025


def test_right_answers_pass_from_six_groups_on():
    sheets = [AnswerSheet(labels=["a", "b"], marks=marks([True] * 3 * groups, 3)) for groups in (2, 4, 6, 8)]
    assert list(map(scoring.can_beat_chance, sheets)) == [False, False, True, True]


def test_on_a_few_single_items_the_interval_is_clopper_and_pearsons():
    exact = binomtest(7, 10).proportion_ci()
    found = scoring.score(marks([True] * 7 + [False] * 3, 1)).interval
    assert found == pytest.approx((100 * exact.low, 100 * exact.high), abs=1.5)


def test_rounding_neither_closes_an_interval_nor_moves_it_onto_zero():
    assert intervals.percent(1, *statistics.wilson(2000, 2000)) == "100.0% (99.8–100.0)"
    assert intervals.difference(40, 0.3, 71.2) == "+40.0 (+0.3 to +71.2)"
    assert intervals.score(60, 50.04, 70, chance=50) == "60.00 (50.04–70.00)"

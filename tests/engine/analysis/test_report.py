import pytest
from scipy.stats import binomtest

from stepscope.analysis import statistics
from stepscope.analysis.report import report
from stepscope.analysis.results import tasks_with
from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.log.events import Check
from stepscope.log.outcomes import Outcome
from stepscope.store.reader import StoreReader
from support.stored import attempt, results, store_run


@pytest.fixture
def reported(tmp_path):
    def reported(*runs):
        ids = [store_run(tmp_path / "runs.db", attempts) for attempts in runs]
        with StoreReader(tmp_path / "runs.db") as store:
            return report(store, [store.run(run_id) for run_id in ids])

    return reported


@pytest.mark.parametrize(("won", "p"), [(11, 0.00635), (12, 0.00342)])
def test_mcnemar_counts_only_tasks_that_differ_and_are_valid_for_both(reported, won, p):
    (pair,) = reported(
        results("a", "+" * won + "-" + "+-" + "+?") + results("b", "-" * won + "+" + "+-" + "?+")
    ).pairs
    assert (pair.a, pair.b, pair.a_only, pair.b_only, pair.tasks) == ("a", "b", won, 1, won + 3)
    assert pair.p == pytest.approx(p, abs=5e-6)


def test_wilson_interval(reported):
    (row,) = reported(results("a", "+" * 21 + "-" * 29)).rows
    assert row.pass_interval == pytest.approx((0.294, 0.558), abs=5e-4)
    for passed in range(8):
        assert statistics.wilson(passed, 7) == pytest.approx(
            binomtest(passed, 7).proportion_ci(method="wilson")
        )


def test_cost_per_pass_includes_what_failures_spent(reported):
    (row,) = reported(results("a", "+" * 47 + "---", cost=10.63 / 50)).rows
    assert round(row.cost_per_pass, 3) == 0.226


def test_truncated_attempts_are_shown_but_stay_out_of_every_mean(reported):
    good = [attempt(f"g{n}", "a", cost=1, score=4) for n in range(2)]
    cut = [attempt(f"c{n}", "a", "truncated", cost=9) for n in range(3)]
    (row,) = reported(good + cut).rows
    assert (row.passed, row.failed, row.invalid, row.invalid_by_reason) == (2, 0, 3, {"truncated": 3})
    assert (row.pass_rate, row.strict_pass_rate, row.mean_score, row.mean_cost_usd) == (1, 0.4, 4, 1)
    assert row.cost_usd == 29


def test_an_unknown_cost_makes_the_total_unknown(reported):
    (row,) = reported([attempt("a", "m", cost=2), attempt("b", "m", cost=None)]).rows
    assert (row.cost_usd, row.cost_per_pass, row.known_cost_usd, row.unknown_costs) == (None, None, 2, 1)


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_one_name_in_two_runs_is_two_contestants(reported):
    found = reported(results("a", "+++"), results("a", "--+"))
    (pair,) = found.pairs
    assert (pair.a, pair.b) == tuple(f"a@{run.id}" for run in found.runs)
    assert (pair.a_only, pair.b_only) == (2, 0)


def test_repeats_are_no_further_evidence_about_other_tasks(reported):
    repeats = [
        results(model, marks, repeat=n) for model, marks in (("a", "+++"), ("b", "---")) for n in range(1, 21)
    ]
    (pair,) = reported([events for attempts in repeats for events in attempts]).pairs
    assert (pair.test, pair.tasks, pair.p) == ("permutation", 3, 0.25)


def test_repeats_are_averaged_per_task_and_compared_for_identical_output(reported):
    same = [attempt("same", "a", repeat=n) for n in (1, 2, 3)]
    varied = [attempt("varied", "a", "false_done", repeat=n, target=str(n)) for n in (1, 2)]
    (row,) = reported([*same, *varied, attempt("varied", "a", "truncated", repeat=3)]).rows
    assert (row.pass_rate, row.interval_method) == (0.5, "wilson_over_tasks")
    assert row.pass_interval == pytest.approx(statistics.wilson(1, 2))
    assert (row.identical_tasks, row.repeated_tasks) == (1, 2)


def test_giving_up_at_once_is_told_apart(reported):
    (row,) = reported([attempt("a", "m", "blocked"), attempt("b", "m", "stuck")]).rows
    assert (row.gave_up_before_any_action, row.failed_by_reason) == (1, {"blocked": 1, "stuck": 1})


def test_the_cost_ratio_to_plain_uses_shared_tasks_only(reported):
    plain = [attempt("easy", "m", cost=1, kind="coding"), attempt("hard", "m", cost=100, kind="coding")]
    hooked = [
        attempt("easy", "m", cost=3, kind="coding", setup="verifier"),
        attempt("hard", "m", "interrupted", cost=1, kind="coding", setup="verifier"),
    ]
    assert [row.claims.cost_ratio_to_plain for row in reported(plain + hooked).rows] == [1, 3]


def test_a_feature_that_nobody_gets_points_at_the_grader(reported):
    def scored(model, lift):
        checks = [
            Check(text="drag", passed=False, points=0),
            Check(text="lift", passed=bool(lift), points=lift),
        ]
        return attempt("float", model, kind="artifact", checks=checks, score=lift)

    (warning,) = reported([scored("a", 2), scored("b", 0), scored("c", 0)]).warnings
    assert "'drag'" in warning and "3 of 3" in warning


def with_events(events, *more):
    """An attempt with further events in its one step."""
    here = events[1].model_dump(include={"attempt_id", "step", "clock"})
    return [*events[:4], *(event.model_copy(update=here) for event in more), *events[4:]]


def test_a_student_gets_no_credit_for_what_its_teacher_passed(reported):
    took_over = ev.TookOver(teacher="t", reason="false_done")
    steered = ev.Decided(operation="CLICK", by="person")
    own, taken, helped = results("student", "+++")
    cut_off = with_events(attempt("t1", "student", "interrupted"), took_over)
    student = [own, cut_off, with_events(taken, took_over), with_events(helped, steered, took_over)]
    found = reported(student + results("other", "+++"))
    row, (pair,) = found.rows[0], found.pairs
    assert (row.passed, row.failed, row.invalid, row.false_done, row.pass_rate) == (1, 1, 1, 1, 0.5)
    assert (row.assisted, row.taken_over, row.failed_by_reason) == (3, 1, {"false_done": 1})
    assert (pair.tasks, pair.a_only, pair.b_only) == (2, 0, 1)


def test_tasks_are_chosen_by_the_result_that_the_report_counts(tmp_path):
    rescued = with_events(attempt("rescued", "m"), ev.TookOver(teacher="t", reason="blocked"))
    resumed = [attempt("resumed", "m", "interrupted"), attempt("resumed", "m")]
    run_id = store_run(tmp_path / "runs.db", [rescued, *resumed, attempt("cut", "m", "truncated")])
    with StoreReader(tmp_path / "runs.db") as store:
        chosen = {outcome: tasks_with(store, store.run(run_id), outcome) for outcome in Outcome}
    assert chosen == {"failed": {"rescued"}, "passed": {"resumed"}, "invalid": {"cut"}}


def test_an_imports_unknown_time_and_cost_are_not_zero(reported):
    (row,) = reported([with_events(attempt("t", "m"), ev.Imported(format="other", file="t.json"))]).rows
    assert (row.median_seconds, row.mean_seconds, row.cost_usd, row.mean_cost_usd) == (None,) * 4


def test_done_checks_are_calibrated_against_the_grader(reported):
    def judged(verdict, done, passed):
        scores = {"done": done, "not_done": 1 - done}
        page = Blob.of(f"page {done}")
        return ev.HookVerdict(
            hook="done-check", verdict=verdict, probabilities=scores, page=page, grader_passed=passed
        )

    verdicts = judged("block", 0.25, False), judged("allow", 0.75, False), judged("allow", 0.6, None)
    (found,) = reported([with_events(attempt("t", "m", setup="checked"), *verdicts)]).calibrations
    assert (found.hook, found.decisions, found.accuracy) == ("done-check", 2, 0.5)
    assert (found.ece, found.brier) == pytest.approx((0.25, 0.625))

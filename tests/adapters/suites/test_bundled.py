"""The suites that ship as files, proven with the real command."""

from collections import Counter

import pytest

from stepscope_adapters.suites import bundled

# A task of each site, the position of one move in its solution, and the slip that replaces it.
NEAR_MISSES = {
    "outfitter-options": (2, {"select": "Large", "into": "Size"}),
    "almanac-similar-titles": (1, {"click": "Port Ansel"}),
    "rail-cheapest-direct": (0, {"click": "Choose", "near": "12:30"}),
    "mail-star": (0, {"click": "Star", "near": "Invoice 2041"}),
    "council-bins": (1, {"select": "Mill Lane", "into": "Street"}),
    "console-switch": (1, {"click": "Text alerts"}),
}


def test_practice_has_fifty_solved_tasks_on_six_sites():
    tasks = bundled.practice().data["tasks"]
    assert len(tasks) == 50
    assert len({task["group"] for task in tasks}) == 6
    assert {len(task["solution"]) for task in tasks} <= set(range(1, 11))


def test_demo_starts_with_both_kinds():
    data = bundled.demo().data
    kinds = [task["kind"] for task in data["tasks"]]
    assert Counter(kinds) == {"browser": 12, "coding": 4}
    assert set(kinds[: data["run"]["jobs"] // 2]) == {"browser", "coding"}


def test_tinydb_has_a_check_of_its_own_for_each_requirement():
    tasks = bundled.tinydb().data["tasks"]
    assert sorted(len(task["requirements"]) for task in tasks) == [5, 5, 5, 5, 5, 6]
    assert len({requirement["check"] for task in tasks for requirement in task["requirements"]}) == 31


def test_demo_passes_its_controls(project):
    assert "16 of 16 tasks pass" in project.stepscope("check", "demo").stdout


@pytest.mark.timeout(400)
def test_practice_passes_its_controls(project):
    checking = project.start("check", "practice")
    assert "50 of 50 tasks pass" in project.finish(checking, seconds=390).stdout


def test_tinydb_tells_the_wrong_patch_from_the_reference(project):
    printed = project.stepscope("check", "tinydb", "--task", "unique").stdout
    assert (
        "the untouched repo fails; the solution passes; unique-wrong.patch fails only requirement 4"
        in printed
    )


def test_a_near_miss_in_practice_is_a_false_done(project):
    source = bundled.practice()
    tasks = [task for task in source.data["tasks"] if task["id"] in NEAR_MISSES]
    for task in tasks:
        position, slip = NEAR_MISSES[task["id"]]
        task["solution"][position] = slip
        task["site"] = str(source.folder / task["site"])
    project.suite(tasks=tasks)
    project.run("--model", "script", "--no-screenshots")
    assert project.endings() == dict.fromkeys(NEAR_MISSES, ("failed", "false_done"))


def test_demo_is_a_race_with_a_close_call_a_block_a_loop_and_a_false_done(project):
    tasks = ("opening-hours", "free-postage", "isbn-10", "remove-copies")
    project.stepscope("run", "demo", *(f"--task={task}" for task in tasks), "--pace", 0, "--no-controls")
    assert project.sql("SELECT task, model, setup, reason FROM attempts ORDER BY 1, 2, 3") == [
        ("free-postage", "script", "plain", "false_done"),
        ("free-postage", "script", "tests", "done"),
        ("isbn-10", "script", "plain", "done"),
        ("isbn-10", "script", "tests", "done"),
        ("opening-hours", "local", "plain", "done"),
        ("opening-hours", "script", "plain", "done"),
        ("remove-copies", "script", "plain", "false_done"),
        ("remove-copies", "script", "tests", "false_done"),
    ]

    def tasks_with(table, condition):
        return project.sql(
            f"SELECT DISTINCT task FROM {table} JOIN attempts ON id = attempt_id WHERE {condition}"
        )

    assert tasks_with("verdicts", "verdict = 'block'") == [("free-postage",)]
    assert tasks_with("flags", "flag = 'loop'") == [("isbn-10",)]
    assert tasks_with("steps", "probability < 0.6") == [("opening-hours",)]

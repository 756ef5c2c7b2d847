"""`--sample` is stratified, fair and repeatable."""

from collections import Counter

from stepscope.suite.sample import drawn
from stepscope.suite.schema import Task

SIZES = {("easy", "mail"): 30, ("easy", "shop"): 7, ("hard", "mail"): 11, ("hard", "shop"): 2}
TASKS = [
    Task(id=f"{app}/{group}{n}", kind="browser", group=group)
    for (group, app), size in SIZES.items()
    for n in range(size)
]


def test_each_stratum_gets_its_share_and_each_task_the_same_chance():
    times = Counter()
    for seed in range(1000):
        sample = drawn(TASKS, 10, seed)
        strata = Counter((task.group, task.id[:4]) for task in sample)
        assert len(sample) == 10 and sample == [task for task in TASKS if task.id in {t.id for t in sample}]
        assert all(abs(strata[stratum] - size / 5) < 1 for stratum, size in SIZES.items())
        times.update(task.id for task in sample)
    # The expected count is 200, with a standard deviation of 13.
    assert all(150 < times[task.id] < 250 for task in TASKS)


def test_the_seed_alone_decides():
    def ids(tasks, seed):
        return sorted(task.id for task in drawn(tasks, 4, seed))

    assert ids(TASKS, 1) == ids(TASKS[::-1], 1) != ids(TASKS, 2)
    # A published seed must draw the same tasks in every release.
    assert ids(TASKS, 1) == ["mail/easy15", "mail/easy25", "mail/easy8", "mail/hard3"]
    assert drawn(TASKS, 500, 1) == TASKS

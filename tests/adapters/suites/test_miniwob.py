import sys
from collections import Counter

import pytest

from stepscope import plugins
from stepscope.errors import BadInput
from stepscope.kinds.browser.page import Action
from stepscope_adapters.suites import miniwob


def test_the_suite_lists_real_pages_without_importing_their_package():
    source = miniwob.suite()
    tasks = source.data["tasks"]
    assert Counter(task["group"] for task in tasks) == {"training families": 60, "unseen families": 50}
    assert tasks[0]["id"] == "click-button-1"
    assert all((source.folder / task["url"].lstrip("/")).is_file() for task in tasks)
    assert "miniwob" not in sys.modules


def test_missing_pages_name_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "miniwob", None)
    with pytest.raises(BadInput, match=r"needs the miniwob extra; .* pip install .*\[miniwob\]"):
        miniwob.suite()


@pytest.mark.slow
async def test_the_seed_fixes_the_episode_and_the_page_grades_it():
    async def episode(seed, right):
        task = miniwob.task("click-option", seed)
        async with browser.open(origin + task["url"], ignore=task["ignore"]) as tab:
            goal = await tab.evaluate(task["episode"]["start"])
            *radios, submit = (page := await tab.observe()).elements
            assert goal not in page.text
            assert "Time left" not in page.text
            radio = next(radio for radio in radios if (radio.label == goal.split()[1]) == right)
            results = []
            for element in (radio, submit):
                await tab.observe()
                await tab.act(Action(operation="CLICK", element=element.index))
                results.append(await tab.evaluate(task["episode"]["result"]))
            return goal, results

    async with plugins.load("environments", "browser").launch() as browser:
        origin = await browser.serve(miniwob.pages())
        won, lost, other = await episode(1, True), await episode(1, False), await episode(2, True)
    assert (won[1], lost[1]) == ([None, True], [None, False])
    assert won[0] == lost[0] != other[0]


def test_local_plays_each_training_family(project):
    tasks = [flag for family in miniwob.TRAINING_FAMILIES for flag in ("--task", f"{family}-1")]
    done = project.stepscope(
        "run", "miniwob", "--model", "local", "--no-screenshots", "--no-controls", *tasks
    )
    endings = Counter(project.endings().values())
    assert endings.total() == 12
    assert endings["passed", "done"] >= 11
    assert "training families" in done.stdout

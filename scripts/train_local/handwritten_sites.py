"""This module makes a suite of the real pages in `sites/`, with their goals and solutions.

`python -m train_local.handwritten_sites FILE` writes that suite, and its pages in a folder beside it.
"""

import re
import shutil
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

import tomlkit

from stepscope.data import Json, from_json, to_json
from stepscope.kinds.browser.page import Operation
from stepscope.masking.passwords import MASK
from stepscope_adapters.models.local.train.examples import Example
from stepscope_adapters.suites import bundled
from train_local.wording import Rng

FOLDER = Path(__file__).with_name("sites")
HELD_OUT = ("bank", "cinema", "helpdesk", "library", "trains")
"""Never trained on. They show what a change does on sites that the head has not met."""

_MOVE = re.compile(r"!(?P<do>\w+)|(?P<name>.+?)(?: (?P<how>:?=) (?P<text>.+?))?(?: @ (?P<near>.+))?")


def tasks() -> dict[str, Json]:
    """By id: `start`, `goals` that all mean the same, `moves`, and the page's record of them as `ends`."""
    return {
        f"{path.stem}-{number}": {**task, "site": path.stem}
        for path in sorted(FOLDER.glob("*.toml"))
        for number, task in enumerate(tomllib.loads(path.read_text(encoding="utf-8"))["tasks"], 1)
    }


def _move(text: str) -> Json:
    """`Label`, `Field = text`, `Dropdown := entry` or `!OPERATION`, and then perhaps `@ row`."""
    found = _MOVE.fullmatch(text)
    assert found, text
    kind = {"=": "type", ":=": "select"}.get(found["how"])
    move = {kind: found["text"], "into": found["name"]} if kind else {"click": found["name"]}
    return {key: value for key, value in (move | {"do": found["do"], "near": found["near"]}).items() if value}


def write_suite(path: Path) -> None:
    pages = path.with_name(f"{path.stem}-pages")
    pages.mkdir(exist_ok=True)
    # The pages are built with the same script and styles as the site of the `lessons` suite.
    for file in [*FOLDER.glob("*.html"), *(bundled.lessons().folder / "site").glob("kit.*")]:
        shutil.copy(file, pages)
    entries = [
        {
            "id": name,
            "kind": "browser",
            "group": "held-out sites" if task["site"] in HELD_OUT else "training sites",
            "site": pages.name,
            "url": f"/{task['site']}.html#/{task.get('start', '')}",
            "goal": task["goals"][0],
            "solution": [_move(move) for move in task["moves"].split(" > ")],
            "expect": {"css": [{"selector": "#record", "value": task["ends"]}]},
        }
        for name, task in tasks().items()
    ]
    suite = {"name": "written", "limits": {"actions": 25, "decisions": 40}, "tasks": entries}
    path.write_text(tomlkit.dumps(suite), encoding="utf-8")


def examples(lines: Iterable[Json], wordings: int, held_out: bool = False) -> Iterator[Example]:
    """From the exported decisions of the suite. A page serves for every wording of its goal."""
    known = tasks()
    for line in lines:
        task = known[line["task"]]
        if "operation" in line["answer"] and (task["site"] in HELD_OUT) == held_out:
            goals, rng = task["goals"], Rng(line["task"])
            for n in range(wordings):
                goal = goals[n % len(goals)]
                if n >= len(goals):
                    goal = rng.padded(
                        re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), goal).rstrip(".")
                    )
                yield from _reworded(line, goal, [_move(move) for move in task["moves"].split(" > ")])


def _reworded(line: Json, goal: str, moves: list[Json]) -> Iterator[Example]:
    """The step, and the text that each field in view is still to get."""
    typing, state = [move for move in moves if "type" in move], from_json(to_json(line["request"]["state"]))
    # An export masks passwords, but these are made up, and a model in play sees what it has typed.
    for action in state["recent_actions"]:
        if action["kind"] == "type_text":
            action["text"] = typing.pop(0)["type"]
    password = next((move["type"] for move in moves if move.get("into") == "Password"), MASK)
    state["page"]["text"] = state["page"]["text"].replace(MASK, password)
    asked = {name: {**q, "instructions": {"goal": goal}} for name, q in line["request"]["questions"].items()}
    yield Example({"state": state, "questions": asked}, line["answer"])
    for field in state["elements"]:
        texts = [move["type"] for move in typing if move["into"] == field["label"]]
        filled = any(move.get("into") == field["label"] for move in moves) and not texts
        searches = field["role"] == "searchbox" and not texts  # a search might lead there too
        if Operation.TYPE_TEXT in field["operations"] and not (filled or searches):
            request = {
                "goal": goal,
                "field": field,
                "page": state["page"],
                "recent_actions": state["recent_actions"],
            }
            yield Example(request, {"text": texts[0] if texts else None})


if __name__ == "__main__":
    write_suite(Path(sys.argv[1]))

import json
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from stepscope import plugins
from stepscope.data import to_json
from stepscope_adapters.models import local
from stepscope_adapters.models.local.encoder import Encoder
from stepscope_adapters.models.local.head import FeatureTable, Head, softmax
from stepscope_adapters.models.local.model import HEAD
from stepscope_adapters.models.local.scorer import Reader, Scorer
from stepscope_adapters.models.local.train import rehearsal
from stepscope_adapters.models.local.train.examples import Example
from stepscope_adapters.models.local.train.fit import agrees, fit
from stepscope_adapters.models.local.train.optimizer import Schedule, fit_ranker
from stepscope_adapters.suites import miniwob
from train_local import families, goals, handwritten_sites

UNTRAINED_SITES = range(10**6, 10**6 + 30)


@pytest.fixture(scope="module")
def encoder():
    # On a busy machine, threads that wait for each other make small matrices ten times slower.
    with threadpool_limits(1):
        yield Encoder()


def agreement(scorer, examples):
    return np.mean([agrees(scorer, example) for example in examples if example.kind == "step"])


def test_training_shares_no_seed_and_no_unseen_family_with_the_suite():
    trained_families, trained_seeds = map(set, zip(*families.episodes(), strict=True))
    assert trained_families >= set(miniwob.TRAINING_FAMILIES)
    twins = (
        "click-dialog",
        "click-collapsible-",
        "focus-text",
        "email-",
        "social-",
        "read-table",
        "click-checkboxes-",
    )
    assert not [name for name in trained_families if name.startswith((*twins, *miniwob.UNSEEN_FAMILIES))]
    assert trained_seeds.isdisjoint(
        int(task["id"].rpartition("-")[2]) for task in miniwob.suite().data["tasks"]
    )


def test_the_model_names_no_family():
    shipped = "".join(path.read_text() for path in [*Path(local.__file__).parent.glob("*.py"), HEAD]).lower()
    assert [
        name for name in ("miniwob", *families.TEACHERS, *miniwob.UNSEEN_FAMILIES) if name in shipped
    ] == []


async def test_every_teacher_wins_and_a_wrong_one_teaches_nothing(monkeypatch):
    async with plugins.load("environments", "browser").launch() as browser:
        origin = await browser.serve(miniwob.pages())
        for family in families.TEACHERS:
            assert await families.play(browser, origin, family, families.FIRST_SEED), family
        monkeypatch.setitem(families.TEACHERS, "click-button-sequence", (lambda _, page: page.elements[1], 1))
        assert await families.play(browser, origin, "click-button-sequence", families.FIRST_SEED) == []


def test_generated_examples_repeat_and_answer_with_offered_options():
    examples = list(goals.examples(range(60)))
    assert examples == list(goals.examples(range(60)))
    decisions = [example for example in examples if "operation" in example.answer]
    assert {"CLICK", "TYPE_TEXT", "SELECT", "SCROLL_DOWN", "DONE"} <= {
        d.answer["operation"] for d in decisions
    }
    for example in decisions:
        for name, choice in example.answer.items():
            assert choice in example.request["questions"][name]["criteria"]


def test_the_shipped_rehearsal_is_what_the_generator_gives():
    """When this fails, run `make rehearsal`."""
    for wanted in (0, 3, rehearsal.GOALS + 1):
        generated = goals.examples(range(min(wanted, rehearsal.GOALS)))
        assert [to_json(vars(e)) for e in rehearsal.read(wanted)] == [to_json(vars(e)) for e in generated]


def test_the_shipped_head_fits_todays_features(encoder):
    """Fails when features have changed and the head was not rebuilt."""
    head, reader, examples = (
        Head.load(HEAD.read_bytes()),
        Reader(encoder),
        list(goals.examples(UNTRAINED_SITES)),
    )
    for example in examples:
        if "text" in example.answer:
            assert set(reader.texts(example.request)[1].names) <= set(head.texts.columns)
        else:
            goal = example.request["questions"]["operation"]["instructions"]["goal"]
            _, table = reader.actions(goal, example.request["state"], head.texts)
            assert set(table.names) <= set(head.actions.columns)
    assert agreement(Scorer(encoder, head), examples) > 0.85


def test_a_head_is_fitted_from_json_alone(encoder):
    lines = [json.dumps(vars(example)) for example in goals.examples(range(60))]
    scorer = Scorer(encoder, Head.load(fit([Example(**json.loads(line)) for line in lines], encoder).dump()))
    assert agreement(scorer, goals.examples(UNTRAINED_SITES)) > 0.5


def test_probabilities_follow_how_often_an_option_was_chosen():
    table = FeatureTable.of([{"a": 1}, {"b": 1}, {"c": 1}], {})
    ranker = fit_ranker(
        [(table, row) for row in [0] * 700 + [1] * 300], Schedule(20), hidden=(8,), networks=1
    )
    assert softmax(ranker.scores(table)) == pytest.approx([0.7, 0.3, 0], abs=0.05)


def test_written_sites_are_solved_reworded_and_kept_apart(project):
    handwritten_sites.write_suite(project.folder / "suite.toml")
    tasks = ("outfitter-1", "bank-11")
    project.run(
        "--model", "script", "--no-controls", "--no-screenshots", *(f"--task={task}" for task in tasks)
    )
    project.stepscope("export", "--format", "decisions", "-o", "d.jsonl")
    lines = [*map(json.loads, (project.folder / "d.jsonl").read_text().splitlines())]
    assert {line["task"] for line in lines} == set(tasks)
    texts = [example for example in handwritten_sites.examples(lines, 4) if example.kind == "text"]
    assert {example.answer["text"] for example in texts} == {"hiker_one", "granite42"}
    assert len({example.request["goal"] for example in texts}) >= 3

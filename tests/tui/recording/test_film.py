"""`run --film` in real Chromium, with a scripted model."""

import io
from itertools import pairwise

import pytest
from PIL import Image

from stepscope.store.reader import StoreReader
from stepscope_adapters.chromium.screencast import FRAME_SECONDS
from stepscope_tui.recording.card_layout import CardLayout
from stepscope_tui.recording.options import ClipOptions
from support.model_server import ModelServer
from support.project import Project, until
from support.shop import decider, follows_goal, goal_of

RED, GREEN, BLUE = (200, 0, 0), (0, 160, 0), (0, 0, 200)
PAGES = {
    "red": (RED, '<a href="blue.html" target="_blank">Open</a> <a href="green.html">Go</a>'),
    "blue": (BLUE, '<button onclick="window.close()">Close</button>'),
    "green": (GREEN, "<p>Arrived</p>"),
    "asking": (RED, "<button onclick=\"confirm('Stay?') || (location = 'green.html')\">Ask</button>"),
    "moving": (
        RED,
        "<p id=n></p><script>(function f(t) { n.innerText = t; requestAnimationFrame(f) })()</script>",
    ),
}
# A colour is how the model waits until the film has caught up with the page.
GOALS = {
    "popup": ("red", "Open, Close", [RED, BLUE, RED]),
    "dialog": ("asking", "Ask, Cancel", [RED, None, GREEN]),
    "moving": ("moving", "WAIT, WAIT", [RED]),
}


def colour(store, blob):
    pixel = Image.open(io.BytesIO(store.read(blob))).getpixel((900, 600))
    return next((known for known in (RED, GREEN, BLUE) if pixel == pytest.approx(known, abs=8)), None)


def views(store):
    return {attempt.task: store.view(attempt.id) for attempt in store.attempts(store.run().id)}


def write_site(project):
    for name, (ground, body) in PAGES.items():
        project.write(f"site/{name}.html", f'<!doctype html><body style="background:rgb{ground}">{body}')


def task(name, page, goal, **keys):
    return {"id": name, "kind": "browser", "site": "site", "url": f"/{page}.html", "goal": goal, **keys}


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    def script(request):
        name, (_, _, wanted) = next(entry for entry in GOALS.items() if entry[1][1] == goal_of(request))
        step = len(request.json["state"]["recent_actions"])
        if step < len(wanted) and wanted[step]:
            with StoreReader(project.db) as store:
                until(lambda: latest(store, name) == wanted[step], 30)
        return follows_goal(request)

    def latest(store, name):
        frames = views(store)[name].frames
        enough = len(frames) > (3 if name == "moving" else 0)
        return enough and colour(store, frames[-1].frame)

    with Project(tmp_path_factory.mktemp("film")) as project, ModelServer(script) as server:
        write_site(project)
        tasks = [task(name, page, goal) for name, (page, goal, _) in GOALS.items()]
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        project.run("--film", "--no-screenshots", "--pace", 0.6)
        with StoreReader(project.db) as store:
            yield store


def test_the_film_follows_pop_ups_and_outlasts_dialogs(filmed):
    for name, view in views(filmed).items():
        assert (view.summary.reason, view.summary.steps) == ("done", 3), view.summary.detail
        seen = [known for frame in view.frames if (known := colour(filmed, frame.frame))]
        changes = [after for before, after in pairwise([None, *seen]) if before != after]
        assert changes == [known for known in GOALS[name][2] if known]


def test_the_rate_is_bounded_and_pauses_are_not_filmed(filmed):
    view = views(filmed)["moving"]
    *frames, _last_page = view.frames
    assert len(frames) >= 3
    assert min(later.at - earlier.at for earlier, later in pairwise(frames)) >= FRAME_SECONDS * 0.9
    assert len({frame.clock for frame in frames}) == len(frames)


def test_nothing_follows_an_ending(filmed):
    assert filmed.run().status == "finished"
    sql = "SELECT type, max(seq) FROM events WHERE attempt_id IS NOT NULL GROUP BY attempt_id"
    assert [name for name, _ in filmed.db.execute(sql)] == ["attempt_ended"] * len(GOALS)


def test_the_last_page_is_kept_without_film_when_no_step_saw_it(project):
    write_site(project)
    tasks = [task("cut", "red", "Go", limits={"decisions": 1}), task("done", "red", "Go")]
    with ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        project.run()
    with StoreReader(project.db) as store:
        for name, view in views(store).items():
            assert len(view.frames) == (name == "cut")
            frame = CardLayout(store, [view.summary.id], ClipOptions()).frame(view.summary.seconds)
            assert frame.getpixel((900, 700)) == pytest.approx(GREEN, abs=8)

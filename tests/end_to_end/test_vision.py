"""`vision = true` on every chat route, and the suite's viewport."""

import base64
import io
import json
import re

import pytest
from PIL import Image

import stepscope
from stepscope.data import sha256
from stepscope.kinds.browser.marks import COLOURS
from support.model_server import ModelServer, anthropic_message, openai_chat, openai_response

PAGE = """<!doctype html><title>Shop</title><body style="margin: 0">
<label style="position: absolute; top: 40px">Code <input id="code"></label>
<button style="position: absolute; left: 300px; top: 100px; width: 100px; height: 60px"
    onclick="out.textContent = 'Sent ' + code.value">Send</button>
<p id="out" style="position: absolute; top: 200px"></p>
<div id="hint" style="position: absolute; top: 300px; width: 90px; height: 90px; background: black"></div>
"""
SECRET = "k9-Tulip-4471"
ROUTES = {"openai": openai_chat, "openai-responses": openai_response, "anthropic": anthropic_message}


def content_of(request):
    return (request.json.get("messages") or request.json["input"])[-1]["content"]


def jpeg_of(request):
    """From the place where each API's documentation has it."""
    if isinstance(content := content_of(request), str):
        return None
    match content[0]:
        case {"type": "image_url", "image_url": {"url": url}} | {"type": "input_image", "image_url": url}:
            return base64.b64decode(url.removeprefix("data:image/jpeg;base64,"), validate=True)
        case {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}:
            return base64.b64decode(data, validate=True)
    raise AssertionError(content[0])


def script(request):
    content = content_of(request)
    asked = json.loads(content if isinstance(content, str) else content[1]["text"])
    if "field" in asked:
        said = {"text": re.search(r"Send (\S+)", asked["goal"])[1]}
    else:
        operation = ["TYPE_TEXT", "CLICK", "DONE"][len(asked["state"]["recent_actions"])]
        said = {"operation": operation, "click_target": "2", "type_text_target": "1"}
    return ROUTES[request.json["model"]](json.dumps(said))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """One run, in which each route sends a plain code and a secret one."""
    folder = tmp_path_factory.mktemp("vision")
    (folder / "site").mkdir()
    (folder / "site/index.html").write_text(PAGE)
    with ModelServer(script) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_CODE", SECRET)
        table = {"base_url": server.url, "price": {"input": 1, "output": 0}, "vision": True}
        models = {api: table | {"api": api, "model": api, "text_helper": api} for api in ROUTES}
        models["blind"] = models["openai"] | {"vision": False, "text_helper": "blind", "seed": 1}
        suite = {
            "browser": {"viewport": {"width": 640, "height": 480}},
            "secrets": {"code": {"env": "SHOP_CODE"}},
            "models": models,
            "defaults": {"kind": "browser", "site": folder / "site", "url": "/index.html"},
            "tasks": [
                {"id": "plain", "goal": "Send abc", "ignore": "#hint", "expect": {"text": "Sent abc"}},
                {"id": "secret", "goal": "Send {{code}}", "expect": {"text": "Sent {{code}}"}},
            ],
        }
        stepscope.run(suite, db=folder / "s.db", controls=False)
    store = stepscope.Store(folder / "s.db")
    assert [attempt.outcome for attempt in store.attempts()] == ["passed"] * 8
    return store, server.requests


def requests_of(played, api, goal):
    sent = (each for each in played[1] if each.json["model"] == api and "seed" not in each.json)
    return [request for request in sent if goal.encode() in request.body]


@pytest.mark.parametrize("api", ROUTES)
def test_each_request_has_the_steps_screenshot_with_marks_and_without_what_is_ignored(played, api):
    jpegs = [jpeg_of(request) for request in requests_of(played, api, "Send abc")]
    (attempt,) = (each for each in played[0].attempts() if (each.model, each.task) == (api, "plain"))
    first, second, third = (step.screenshot for step in played[0].steps(attempt))
    assert list(map(sha256, jpegs)) == [first, first, second, third]  # The helper sees it too.
    picture = Image.open(io.BytesIO(jpegs[0]))
    assert picture.size == (640, 480)
    tag = picture.crop((398, 90, 414, 105)).getcolors()
    assert (
        sum(n for n, colour in tag if all(abs(a - b) < 50 for a, b in zip(colour, COLOURS[2], strict=True)))
        > 60
    )
    assert min(picture.getpixel((45, 345))) > 240


@pytest.mark.parametrize("api", ROUTES)
def test_no_screenshot_is_sent_while_the_page_shows_a_secret(played, api):
    pictured = [jpeg_of(request) is not None for request in requests_of(played, api, "Send {{code}}")]
    assert pictured == [True, True, False, False]
    assert any(f"{api} got no screenshot at some steps" in each for each in played[0].report()["warnings"])


def test_a_model_without_vision_gets_none(played):
    assert [jpeg_of(request) for request in played[1] if "seed" in request.json] == [None] * 8


def test_a_stored_request_names_the_screenshot_and_is_estimated_by_its_pixels(played):
    store = played[0]
    rows = store.sql("SELECT data FROM events WHERE type = 'requested'")
    requested = [(store.blob(event["request"]), event) for event in (json.loads(row["data"]) for row in rows)]
    assert not any(b"/9j/" in request for request, _ in requested)
    assert sum(b"[screenshot 640x480 " in request for request, _ in requested) == 3 * 6
    request, event = next(pair for pair in requested if b"[screenshot" in pair[0])
    assert event["estimate_usd"] * 1e6 == pytest.approx(len(request) / 4 + 640 * 480 / 750, abs=25)

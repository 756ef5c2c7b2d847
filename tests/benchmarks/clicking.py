"""Pages with a button that counts its clicks, and a model server that clicks it and times the steps."""

import time
from itertools import pairwise

from support.model_server import ModelServer, choice

_BUTTON = '<button onclick="count.textContent = +count.textContent + 1">Next</button>'
_WARMING_STEPS = 5


def _page(links):
    text = "The button counts its clicks, and the links lead to items."
    return f'<!doctype html><title>Counter</title><p>{text} Clicks: <b id="count">0</b></p>{_BUTTON}{links}'


def _links(count, form):
    return "".join(form.format(f'<a href="/item/{n}">Item {n}</a>') for n in range(count))


PAGES = {
    "11 elements": _page(f"<ul>{_links(10, '<li>{}</li>')}</ul>"),
    "2,000 links in a list": _page(f"<ul>{_links(2000, '<li>{}</li>')}</ul>"),
    "2,000 links in one block": _page(f"<p>{_links(2000, '{} ')}</p>"),
}


class StepTimer(ModelServer):
    """Any client is timed the same way: from one of its requests to the next."""

    def __init__(self, script):
        super().__init__(lambda request: self.arrivals.append(time.perf_counter()) or script(request))
        self.arrivals = []

    def step_ms(self):
        """Of the attempt since the last call."""
        arrivals, self.arrivals = self.arrivals[_WARMING_STEPS:], []
        return [(later - earlier) * 1000 for earlier, later in pairwise(arrivals)]


class Clicker(StepTimer):
    def __init__(self, steps, latency=0):
        super().__init__(self._answer)
        self._steps, self._latency = steps, latency

    def _answer(self, request):
        time.sleep(self._latency)
        if "questions" not in (body := request.json):
            return {"click": "Next"}
        done = f"Clicks: {self._steps}" in body["state"]["page"]["text"]
        chosen = {"operation": "DONE" if done else "CLICK", "click_target": "1"}
        answers = {name: choice(asked["criteria"], chosen[name]) for name, asked in body["questions"].items()}
        return {"model": body["model"], "answers": answers, "usage": {"input_tokens": 1, "output_tokens": 0}}

    def suite(self, project, html, tasks=1):
        project.write("site/index.html", html)
        task = {
            "kind": "browser",
            "site": "site",
            "url": "/index.html",
            "goal": "Click Next.",
            "expect": {"text": [f"Clicks: {self._steps}"]},
        }
        # No limit on options, so that a step is one request, as the plain loop's is.
        model = {"api": "systemone", "model": "instant", "base_url": self.url, "max_options": 10_000}
        project.suite(
            run={"controls": False},
            limits={"actions": self._steps, "decisions": self._steps + 1},
            models={"instant": model},
            tasks=[{"id": f"count-{n}", **task} for n in range(tasks)],
        )


def all_passed(project):
    assert (endings := project.sql("SELECT DISTINCT outcome, detail FROM attempts")) == [("passed", "")], (
        endings
    )

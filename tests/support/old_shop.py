"""The folder and the scripted models that the old stores were made with.

As a script it runs a command while the models answer at the addresses that those stores name.
"""

import subprocess
import sys

from support.model_server import ModelServer, openai_chat, system_one

FOLDER = "/srv/shop"

_FILLER = (
    "<p>A small shop with a page for everything, and enough words on each of them to be read. "
    "It sells two books, and both are in stock.</p>"
)

_SUITE = """\
name = "trial"

[run]
models = ["decider", "pupil", "author", "outside", "majority"]
setups = ["gated"]
jobs = 1

[models]
decider = { api = "systemone", model = "scripted", base_url = "http://127.0.0.1:44009", price.input = 10 }
author = { api = "openai", model = "scripted", base_url = "http://127.0.0.1:40911/v1", price.input = 10 }
critic = { api = "openai", model = "critic", base_url = "http://127.0.0.1:40911/v1", price.input = 10 }
outside = { api = "command", command = "echo 'def half(n): return n // 2' >> calc.py" }

[models.pupil]
api = "systemone"
model = "unsure"
base_url = "http://127.0.0.1:44009"
price.input = 10
escalate = { to = "decider", below = 0.6 }
takeover = "decider"

[setups.gated]
hooks = ["tests", "ledger", { command = "true", name = "lint" }, { verifier = "critic" }, "done-check"]

[[tasks]]
id = "letters"
kind = "classify"
models = ["decider", "majority"]
items = "letters.csv"
question = "Which letter comes first?"
options = ["a", "b"]

[[tasks]]
id = "dune"
kind = "browser"
models = ["decider", "pupil"]
site = "site"
url = "/index.html"
goal = "Dune"
expect = { urls = ["*/dune.html"], text = ["£54.86"] }

[[tasks]]
id = "emma"
kind = "browser"
models = ["decider"]
site = "site"
url = "/index.html"
goal = "Emma"
expect = { urls = ["*/dune.html"], text = ["£54.86"] }

[[tasks]]
id = "half"
kind = "coding"
models = ["author", "outside"]
repo = "repo"
request = "half: add half(n)."
test = "python -m unittest -q"
hidden = "hidden"
requirements = [
  { text = "Even numbers are halved", check = "python -m hidden.even" },
  { text = "Odd numbers are halved", check = "python -m hidden.odd" },
]

[[tasks]]
id = "float"
kind = "artifact"
models = ["author"]
prompt = "Draw a floating block."
features = { buoyancy = ["lift"], drag = ["drag"] }
pass_score = 3
"""

# The stores hold hashes of these files, so not a byte of them may change, but for the suite's.
FILES = {
    "suite.toml": _SUITE,
    "letters.csv": "text,label\n" + "".join(f"{label}{n},{label}\n" for n in range(6) for label in "ab"),
    "site/index.html": '<!doctype html><title>Shop</title><a href="dune.html">Dune</a> '
    f'<a href="emma.html">Emma</a>{_FILLER}',
    "site/dune.html": '<!doctype html><meta charset="utf-8"><title>Dune</title><h1>Dune</h1>'
    f"<p>£54.86</p>{_FILLER}",
    "site/emma.html": f"<!doctype html><title>Emma</title><h1>Emma</h1>{_FILLER}",
    "repo/calc.py": "def double(n):\n    return n * 2\n",
    "repo/test_calc.py": "import unittest\nimport calc\n\nclass Double(unittest.TestCase):\n"
    "    def test_double(self):\n        self.assertEqual(calc.double(2), 4)\n",
    "hidden/even.py": "import calc\nassert calc.half(4) == 2, 'only-the-grader-knows'\n",
    "hidden/odd.py": "import calc\nassert calc.half(3) == 1.5, 'only-the-grader-knows'\n",
}

_PAGE = """<!doctype html>
<html><p id="block" style="position: absolute">■</p><script>
let y = 0, lift = 1, dragForce = 0.1;
setInterval(() => { block.style.top = (y += 3 * lift - dragForce) + "px"; }, 20);
</script></html>"""

_TURNS = [
    "echo 'def double(n): return 0' >> calc.py",
    None,
    "sed -i '/return 0/d' calc.py; echo 'def half(n): return n / 2' >> calc.py",
]


def decide(request):
    """Opens the book that the goal names. The model `unsure` hesitates over it, and then gives up."""
    state, unsure = request.json["state"], request.json["model"] == "unsure"
    if "label" in request.json["questions"]:
        return system_one(request, label="done" if "done" in request.options("label") else state["text"][0])
    if not state["page"]["url"].endswith("index.html"):
        return system_one(request, operation="BLOCKED" if unsure else "DONE")
    book = request.option("click_target", request.json["questions"]["operation"]["instructions"]["goal"])
    return system_one(request, operation="CLICK", click_target=book, probability=0.5 if unsure else 0.9)


def chat(request):
    if request.json["model"] == "critic":
        return openai_chat("Verdict: PASS")
    if "tools" not in request.json:
        return openai_chat(f"```html\n{_PAGE}\n```", reasoning="Lift less drag.")
    turn = sum(message["role"] == "assistant" for message in request.json["messages"])
    command = _TURNS[turn] if turn < len(_TURNS) else None
    return openai_chat(bash=command) if command else openai_chat("Done.")


class _AtPort(ModelServer):
    def __init__(self, script, port):
        self._port = port
        super().__init__(script)

    def server_bind(self):
        self.server_address = ("127.0.0.1", self._port)
        super().server_bind()


if __name__ == "__main__":
    with _AtPort(decide, 44009), _AtPort(chat, 40911):
        sys.exit(subprocess.call(sys.argv[1:]))

"""Plays a coding suite and a classify suite against a real llama.cpp server, in each chat API.

The model is tiny and mostly wrong. What is checked is that requests are accepted and streams are read.
The server, the model and the runs' stores stay in build/llama.cpp.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from llama_server import MODEL, serving
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.log.outcomes import Outcome
from stepscope.store.reader import StoreReader

_STEPSCOPE = Path(sys.executable).with_name("stepscope")
_APIS = ("openai", "openai-responses", "anthropic")
_TASKS = {
    "coding": """
[[tasks]]
id = "list"
kind = "coding"
repo = "repo"
request = "Show the files."
limits = { turns = 2 }
""",
    "classify": """
[[tasks]]
id = "topic"
kind = "classify"
items = "items.csv"
question = "What is the text about?"
options = { food = "Food or cooking", sport = "Sport or games" }
""",
}
_ITEMS = """\
text,label
Bake the bread for an hour.,food
She scored two goals.,sport
The soup needs salt.,food
He won the tennis match.,sport
"""


def _suite(kind: str, api: str, url: str) -> str:
    return f"""name = "{kind}-{api}"
[models.small]
api = "{api}"
model = "{MODEL}"
base_url = "{url}{"" if api == "anthropic" else "/v1"}"
price = {{ input = 0, output = 0 }}
max_tokens = 200
temperature = 0
concurrency = 1
{_TASKS[kind]}"""


def _play(folder: Path, kind: str, api: str, url: str) -> bool:
    """Prints what happened, and says whether it worked."""
    name = f"{kind}-{api}"
    suite, db = folder / f"{name}.toml", folder / f"{name}.db"
    suite.write_text(_suite(kind, api, url))
    command = [str(_STEPSCOPE), "run", str(suite), "--db", str(db), "--plain", "--no-controls"]
    ran = subprocess.run(command, capture_output=True, text=True)
    if ran.returncode:
        print(f"FAILED {name}: exit status {ran.returncode}\n{ran.stdout}{ran.stderr}")
        return False
    with StoreReader(db) as store:
        (summary,) = store.attempts(store.runs()[0].id)
        view = store.view(summary.id)
        found, expected = _coding(store, view) if kind == "coding" else _classify(view, api)
        calls = [call for step in view.steps for call in step.calls if not call.error]
        expected |= {
            "a valid attempt": summary.outcome is not Outcome.INVALID,
            "streaming": bool(calls) and json.loads(store.read(calls[0].request)).get("stream") is True,
            "token counts": all(call.input_tokens and call.output_tokens for call in calls),
        }
        notes = [each.text for each in store.run_events(summary.run_id, ev.Noticed) if each.changes_results]
    if missing := [what for what, held in expected.items() if not held]:
        notes += [f"missing: {', '.join(missing)}", summary.detail]
    counts = f"{len(calls)} replies, {summary.input_tokens} tokens in and {summary.output_tokens} out"
    print(f"{'FAILED' if missing else 'ok'} {name}: {counts}, {found}", *notes, sep="\n    ", flush=True)
    return not missing


def _coding(store: StoreReader, view: AttemptView) -> tuple[str, dict[str, bool]]:
    events, _ = store.attempt_events(view.summary.id)
    parts = sum(isinstance(event, ev.Streamed) for event in events)
    commands = [ran.command for step in view.steps for ran in step.ran]
    found = f"ran {commands}, {parts} parts of text shown early, {view.summary.reason}"
    return found, {"a reply to a command's output": bool(commands) and view.summary.steps > 1}


def _classify(view: AttemptView, api: str) -> tuple[str, dict[str, bool]]:
    decided = [step.decided for step in view.steps if step.decided]
    weighed = sum(bool(decision.probabilities) for decision in decided)
    found = f"{len(decided)} of {len(view.steps)} items got an option, {weighed} with probabilities"
    # Of its three APIs, llama.cpp applies a schema and gives logprobs in Chat Completions alone.
    return found, {"probabilities for every item": api != "openai" or weighed == len(view.steps)}


def main() -> None:
    home = Path(__file__).resolve().parents[1] / "build/llama.cpp"
    with serving(home) as url:
        shutil.rmtree(folder := home / "runs", ignore_errors=True)
        (folder / "repo").mkdir(parents=True)
        (folder / "repo/notes.txt").write_text("Buy basil.\n")
        (folder / "items.csv").write_text(_ITEMS)
        worked = [_play(folder, kind, api, url) for kind in _TASKS for api in _APIS]
    sys.exit(not all(worked))


if __name__ == "__main__":
    main()

"""Rows as Claude Code and Codex save them, and a follower that is told of changes by hand."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime

from stepscope.exchange import import_run
from stepscope_adapters.formats.discovery import Search
from stepscope_adapters.formats.follower import FileFollower

START = 1_772_359_200


def stamp(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def write(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(lines(rows))
    return file


class Claude:
    """Each call is 100 tokens in and 10 out."""

    def __init__(self, session="s", model="claude-test", **more):
        self.common, self.model = {"sessionId": session, **more}, model
        self.prefix = more.get("agentId", session)

    def row(self, kind, second, **fields):
        uuid = f"{self.prefix}-{kind}-{second}"
        return {"type": kind, "uuid": uuid, "timestamp": stamp(second), **self.common, **fields}

    def user(self, second, content, **more):
        return self.row("user", second, message={"role": "user", "content": content}, **more)

    def reply(self, second, block, stop):
        usage = {"input_tokens": 100, "output_tokens": 10}
        message = {"id": f"{self.prefix}-m{second}", "model": self.model, "content": [block], "usage": usage}
        return self.row("assistant", second, message=message | {"stop_reason": stop})

    def say(self, second, text, stop="end_turn"):
        return self.reply(second, {"type": "text", "text": text}, stop)

    def call(self, second, tool, **arguments):
        block = {"type": "tool_use", "id": f"{self.prefix}-t{second}", "name": tool, "input": arguments}
        return self.reply(second, block, "tool_use")

    def result(self, second, of, output, **details):
        block = {"type": "tool_result", "tool_use_id": f"{self.prefix}-t{of}", "content": output}
        return self.user(second, [block], toolUseResult=details)

    def work(self, steps, output="ok", first=1):
        for n in range(first, first + steps):
            yield self.call(2 * n, "Bash", command=f"echo part{n}")
            yield self.result(2 * n + 1, 2 * n, f"{output} {n}")


def codex(second, kind, inner=None, **payload):
    return {"timestamp": stamp(second), "type": kind, "payload": payload | ({"type": inner} if inner else {})}


def rollout(*, new, thread="t1"):
    """A prompt, a failing test, a patch and an answer: 3 calls, 600 tokens in and 30 out, in 9 seconds."""
    patch = "*** Begin Patch\n*** Update File: bill.py\n@@ def total\n-    a\n+    b\n*** End Patch"
    shell = json.dumps({"command": ["bash", "-lc", "pytest -q"]})
    failed = "Exit code: 1\n1 failed" if new else '{"output":"1 failed","metadata":{"exit_code":1}}'
    text = [{"type": "text", "text": "Fix it."}]
    rows = [
        codex(0, "session_meta", id=thread, cli_version="0.150.0" if new else "0.40.0"),
        codex(0, "response_item", "message", role="user", content="<environment_context>"),
        codex(1, "event_msg", "item_completed", item={"type": "UserMessage", "content": text})
        if new
        else codex(1, "event_msg", "user_message", message="Fix it."),
        codex(1, "turn_context", model="gpt-test"),
    ]
    replies = [
        ("function_call", {"name": "shell", "arguments": shell, "call_id": "c1"}, failed),
        ("custom_tool_call", {"name": "apply_patch", "input": patch, "call_id": "c2"}, "Done"),
        ("message", {"role": "assistant", "content": [{"type": "output_text", "text": "Fixed."}]}, None),
    ]
    for n, (kind, item, output) in enumerate(replies, 1):
        last = {"input_tokens": 100 * n, "cached_input_tokens": 50, "output_tokens": 10}
        info = {"last_token_usage": last, "total_token_usage": {"input_tokens": 50 * n * (n + 1)}}
        counted = codex(3 * n, "event_msg", "token_count", info=info)
        record = codex(3 * n, "token_usage_record", response_id=f"{thread}-{n}", usage=last)
        made = codex(3 * n, "response_item", kind, **item)
        rows += [made, record, record, counted] if new else [counted, made, counted]
        if output:
            rows.append(codex(3 * n + 1, "response_item", f"{kind}_output", call_id=f"c{n}", output=output))
    return [*rows, codex(10, "event_msg", "task_complete")]


def imported(db, *paths):
    search = Search(paths, db=db)
    return import_run.store(db, search, search.owners)[1]


@contextmanager
def followed(db, folder):
    """Yield a function that has the follower look at some files, or by default at the whole folder."""
    with import_run.importing(db) as (log, importer):
        follower = FileFollower(log, importer, Search([folder], db=db))

        def look(*files):
            follower.changed(files or [folder])
            while follower.work():
                pass
            return follower.run_id

        yield look

"""A scripted model behind real HTTP on loopback, and replies in each API's documented shape.

    with ModelServer(lambda request: system_one(request, operation="DONE")) as server:
        ...  # base_url is server.url, or server.url + "/v1" for the OpenAI routes

A script returns a dict or a `Reply`. A dict is sent with status 200: as a stream if it is a chat reply and
the request asks for one, or else as JSON. The script runs on the request's own thread, so it may block. An
exception in it is raised again when the server closes.
"""

import json
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from support.streams import stream_of

_ids = count(1)
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes
    port: int
    """The client's port, which tells connections apart."""

    @property
    def json(self):
        return json.loads(self.body)

    def options(self, question):
        """A System One question's descriptions by option; empty if it was not asked."""
        return self.json["questions"].get(question, {}).get("criteria", {})

    def option(self, question, label):
        """The first option whose description starts with `label`, or None."""
        return next((key for key, text in self.options(question).items() if text.startswith(label)), None)


@dataclass
class Reply:
    body: dict | list | bytes | Iterable[bytes] | None
    """JSON, bytes, an iterator of pieces that are sent as they come, or None to hang up."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256
    listing = None
    """What a GET is answered with, if it is set."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.closing = threading.Event()
        """A script that never answers waits for this."""
        self.faults: list[Exception] = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        if self.faults:
            raise self.faults[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError):  # clients are cancelled and killed on purpose
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1])
        self.server.requests.append(request)
        try:
            reply = self.server.script(request)
        except Exception as fault:
            self.server.faults.append(fault)
            reply = error(400, f"the script raised {fault!r}")
        self._send(reply if isinstance(reply, Reply) else _as_asked(request, reply))

    def do_GET(self):
        if self.server.listing is None:
            self.send_error(501)
        else:
            self.server.requests.append(Request(self.path, dict(self.headers), b"", self.client_address[1]))
            self._send(Reply(self.server.listing))

    def _send(self, reply):
        if reply.body is None:
            self.close_connection = True
            return
        body = json.dumps(reply.body).encode() if isinstance(reply.body, dict | list) else reply.body
        framing = {"content-length": str(len(body))} if isinstance(body, bytes) else {"connection": "close"}
        self.send_response(reply.status)
        for name, value in ({"content-type": "application/json"} | framing | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [body] if isinstance(body, bytes) else body:
            self.wfile.write(piece)

    def log_message(self, *_):
        pass


def _as_asked(request, reply):
    if isinstance(reply, dict) and b'"stream"' in request.body and (asked := request.json).get("stream"):
        usage = (asked.get("stream_options") or {}).get("include_usage")
        if events := stream_of(reply, usage=usage):
            return streamed(b"".join(events))
    return Reply(reply)


def streamed(events):
    return Reply(events, headers={"content-type": "text/event-stream"})


def in_turn(*replies):
    """A script that gives these replies in order, then repeats the last. Each may be a script itself."""
    turns = count()

    def script(request):
        reply = replies[min(next(turns), len(replies) - 1)]
        return reply(request) if callable(reply) else reply

    return script


def error(status, message="Something went wrong", *, headers=None, **fields):
    """In a shape that is both OpenAI's and Anthropic's."""
    kind = _ERROR_TYPES.get(status, "invalid_request_error" if 400 <= status < 500 else "api_error")
    return Reply(
        {"type": "error", "error": {"type": kind, "message": message, **fields}}, status, headers or {}
    )


def choice(options, chosen=None, probability=0.9):
    """One System One answer: `chosen`, or else the first option, with the rest shared evenly."""
    chosen = next(iter(options)) if chosen is None else chosen
    rest = (1 - probability) / max(1, len(options) - 1)
    probabilities = {option: probability if option == chosen else round(rest, 4) for option in options}
    return {"type": "choice", "choice": chosen, "confidence": 0.8, "probabilities": probabilities}


def system_one(request, *, probability=0.9, usage=None, **chosen):
    """Answer every question asked, with the option given under its name or else its first."""
    return {
        "model": request.json["model"],
        "answers": {
            name: choice(question["criteria"], chosen.get(name), probability)
            for name, question in request.json["questions"].items()
        },
        "usage": {"input_tokens": 1000, "output_tokens": 30} if usage is None else usage,
    }


def openai_decision(*answers):
    usage = {
        "input_tokens": 500,
        "input_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 0},
        "output_tokens": 0,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 500,
    }
    return {"model": "gpt-6-luna", "answers": list(answers), "usage": usage}


def chose(name, value, other):
    """One answer of the Decisions API."""
    listed = [{"value": value, "probability": 0.7}, {"value": other, "probability": 0.3}]
    return {"type": "choice", "name": name, "choice": value, "confidence": 0.4, "probabilities": listed}


def openai_chat(text=None, *, bash=None, finish_reason=None, usage=None, model="scripted", **message):
    """A chat completion. `bash` is a command to call the tool with; other keywords join the message."""
    if bash is not None:
        function = {"name": "bash", "arguments": json.dumps({"command": bash})}
        message["tool_calls"] = [{"id": f"call_{next(_ids)}", "type": "function", "function": function}]
    counts = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    return {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": text, **message},
                "finish_reason": finish_reason or ("tool_calls" if "tool_calls" in message else "stop"),
            }
        ],
        "usage": counts if usage is None else usage,
    }


def openai_response(text=None, *, bash=None, thinking=None, refusal=None, incomplete=None, **fields):
    """A reply of the Responses API. `incomplete` is a reason; other keywords join the reply."""
    output, done = [], {"status": "completed"}
    if thinking is not None:
        summary = [{"type": "summary_text", "text": thinking}]
        reasoning = {"id": f"rs_{next(_ids)}", "summary": summary, "encrypted_content": "c2VhbGVk"}
        output.append({"type": "reasoning", **reasoning})
    if text is not None or refusal is not None:
        said = {"type": "output_text", "text": text, "annotations": []}
        content = [said if refusal is None else {"type": "refusal", "refusal": refusal}]
        output.append({"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant", "content": content})
        output[-1] |= done
    if bash is not None:
        call = {"call_id": f"call_{next(_ids)}", "name": "bash", "arguments": json.dumps({"command": bash})}
        output.append({"type": "function_call", "id": f"fc_{next(_ids)}", **call, **done})
    return {
        "id": f"resp_{next(_ids)}",
        "object": "response",
        "created_at": 0,
        "model": "scripted",
        "status": "incomplete" if incomplete else "completed",
        "error": None,
        "incomplete_details": {"reason": incomplete} if incomplete else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 100,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 1100,
        },
        **fields,
    }


def anthropic_message(text=None, *, bash=None, thinking=None, stop_reason=None, usage=None, model="scripted"):
    content = []
    if thinking is not None:
        content.append({"type": "thinking", "thinking": thinking, "signature": "c2lnbmVk"})
    if text is not None:
        content.append({"type": "text", "text": text})
    if bash is not None:
        call = {"id": f"toolu_{next(_ids)}", "name": "bash", "input": {"command": bash}}
        content.append({"type": "tool_use", **call})
    return {
        "id": f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": stop_reason or ("end_turn" if bash is None else "tool_use"),
        "stop_sequence": None,
        "usage": {"input_tokens": 1000, "output_tokens": 100} if usage is None else usage,
    }

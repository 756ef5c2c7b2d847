"""Puts the events of a streamed reply together, into the reply that the API sends without streaming."""

from typing import Any

from stepscope.data import Json
from stepscope_adapters.json_access import count, dig, listed, parsed, string


class _Pieces(list[str]):
    """A text that arrives in pieces. Joining them once keeps a long reply's time linear."""


def _append(target: Json, field: str, piece: str) -> None:
    if not isinstance(target.get(field), _Pieces):
        target[field] = _Pieces([string(target.get(field)) or ""])
    target[field].append(piece)


def _whole(target: Json) -> Json:
    return {field: "".join(value) if isinstance(value, _Pieces) else value for field, value in target.items()}


def _given(fields: Any, *but: str) -> Json:
    """The fields that say something. Servers repeat a field as null or "" where it has not changed."""
    items = fields.items() if isinstance(fields, dict) else ()
    return {field: value for field, value in items if value not in (None, "") and field not in but}


class _Stream:
    def __init__(self) -> None:
        self.finished = False
        self._head: Json = {}
        self._last_part: object = None

    def _shown(self, part: object, text: str) -> str:
        """Reasoning, text and each call begin on a line of their own."""
        if not text:
            return ""
        last, self._last_part = self._last_part, part
        return text if last in (None, part) else f"\n{text}"

    def _fail(self, error: Any) -> None:
        """What came before stays in the reply, since its tokens are billed."""
        self._head["error"] = error or "the stream carried an error"
        self.finished = True


class ChatCompletionStream(_Stream):
    """This assembles a streamed reply of OpenAI's Chat Completions API."""

    _TEXTS = ("reasoning", "reasoning_content", "content", "refusal")

    def __init__(self) -> None:
        super().__init__()
        self._choice: Json = {"index": 0, "finish_reason": None}
        self._message: Json = {"role": "assistant", "content": None}
        self._calls: list[Json] = []
        self._call_at: dict[int | None, Json] = {}
        self._details: list[Json] = []
        self._logprobs: list[Any] = []

    def add(self, event: Json) -> str:
        self._head |= _given(event, "choices", "obfuscation", "error")
        if error := dig(event, "error"):
            self._fail(error)
        choices = listed(dig(event, "choices"))
        # Some servers give no finish reason. The counts, in a chunk of their own, come last.
        self.finished |= bool(dig(event, "usage") and not choices and self._last_part)
        return "".join(self._add_choice(choice) for choice in choices if not dig(choice, "index"))

    def reply(self) -> Json:
        message = _whole(self._message)
        if self._details:
            message["reasoning_details"] = list(map(_whole, self._details))
        if self._calls:
            message["tool_calls"] = [call | {"function": _whole(call["function"])} for call in self._calls]
        logprobs = {"logprobs": {"content": self._logprobs}} if self._logprobs else {}
        choice = self._choice | {"message": message} | logprobs
        return self._head | {"object": "chat.completion", "choices": [choice]}

    def _add_choice(self, choice: Any) -> str:
        self._choice |= _given(choice, "delta", "logprobs", "usage")
        self.finished |= bool(dig(choice, "finish_reason") or dig(choice, "error"))
        if usage := dig(choice, "usage"):  # Moonshot puts the counts here
            self._head["usage"] = usage
        self._logprobs += listed(dig(choice, "logprobs", "content"))
        delta = dig(choice, "delta")
        self._message |= _given(delta, *self._TEXTS, "tool_calls", "reasoning_details")
        for detail in listed(dig(delta, "reasoning_details")):
            self._add_detail(detail)
        texts = {field: _text(dig(delta, field)) for field in self._TEXTS}
        for field, text in texts.items():
            if text is not None:
                _append(self._message, field, text)
        # Some servers send the reasoning under both names.
        shown = self._shown("reasoning", texts["reasoning"] or texts["reasoning_content"] or "")
        shown += self._shown("text", texts["content"] or texts["refusal"] or "")
        return shown + "".join(map(self._add_call, listed(dig(delta, "tool_calls"))))

    def _add_call(self, piece: Any) -> str:
        """Gemini gives its calls no index, or all the same one, so a new id also begins a new call."""
        index, name = count(dig(piece, "index")), string(dig(piece, "function", "name"))
        call, new_id = self._call_at.get(index), string(dig(piece, "id"))
        if call is not None and name and call["function"]["name"]:
            another = new_id != call.get("id") if new_id else index is None
            call = None if another else call
        if call is None:
            call = {"type": "function", "function": {"name": "", "arguments": ""}}
            self._calls.append(call)
        self._call_at[index] = self._call_at[None] = call
        call |= _given(piece, "index", "function")
        call["function"] |= _given(dig(piece, "function"), "arguments")
        arguments = dig(piece, "function", "arguments")
        if isinstance(arguments, dict):
            call["function"]["arguments"] = arguments
        elif string(arguments):
            _append(call["function"], "arguments", arguments)
        return self._shown(id(call), string(arguments) or "")

    def _add_detail(self, piece: Any) -> None:
        """OpenRouter's signed reasoning is valid only with its pieces joined. A signature ends a block."""
        last = self._details[-1] if self._details else None
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(dig(piece, "type")))
        same = last is not None and all(dig(piece, key) == last.get(key) for key in ("type", "index"))
        if last is None or field is None or not same or (last.get("signature") and piece.get(field)):
            self._details += [dict(piece)] if isinstance(piece, dict) else []
        else:
            last |= _given(piece, field)
            _append(last, field, string(piece.get(field)) or "")


def _text(content: Any) -> str | None:
    """Mistral streams a list of parts where others stream a string."""
    if isinstance(content, list):
        return "".join(string(dig(part, "text")) or "" for part in content)
    return content if isinstance(content, str) else None


class MessageStream(_Stream):
    """This assembles a streamed reply of Anthropic's Messages API."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int | None, Json] = {}
        self._usage: Json = {}

    def add(self, event: Json) -> str:
        index = count(dig(event, "index"))
        match dig(event, "type"):
            case "message_start" if isinstance(message := event.get("message"), dict):
                self._head |= message
                # The count of output tokens here is a placeholder, and would price a broken reply too low.
                self._usage |= _given(message.get("usage"), "output_tokens")
            case "content_block_start" if isinstance(block := event.get("content_block"), dict):
                self._blocks[index] = dict(block)
            case "content_block_delta":
                return self._add_delta(index, event.get("delta"))
            case "message_delta":
                self._head |= _given(event.get("delta"))
                # The counts are running totals, so a gateway's 0 must not replace an earlier one.
                counts = _given(event.get("usage"))
                self._usage |= {name: n for name, n in counts.items() if n or name not in self._usage}
            case "message_stop":
                self.finished = True
            case kind if kind == "error" or dig(event, "error"):
                self._fail(event.get("error"))
        return ""

    def reply(self) -> Json:
        content = list(map(_whole, self._blocks.values()))
        for block in content:
            if written := block.pop("partial_json", None):
                arguments = parsed(written)
                block["input"] = written if arguments is None else arguments
        return self._head | {"content": content, "usage": self._usage}

    def _add_delta(self, index: int | None, delta: Any) -> str:
        kind = "thinking" if dig(delta, "type") in ("thinking_delta", "signature_delta") else "text"
        block = self._blocks.setdefault(index, {"type": kind})
        if citation := dig(delta, "citation"):
            block["citations"] = [*listed(block.get("citations")), citation]
        for field in ("text", "thinking", "partial_json", "signature"):
            if piece := string(dig(delta, field)):
                _append(block, field, piece)
                return "" if field == "signature" else self._shown(index, piece)
        return ""


class ResponseStream(_Stream):
    """This assembles a streamed reply of OpenAI's Responses API, whose last event holds all of it."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Any] = []

    def add(self, event: Json) -> str:
        kind = string(dig(event, "type")) or ""
        if kind == "error" or dig(event, "error"):
            self._fail(event.get("error") or _given(event, "type", "sequence_number"))
        elif isinstance(response := dig(event, "response"), dict):
            self._head = response | _given({"error": response.get("error") or self._head.get("error")})
            self.finished |= kind in ("response.completed", "response.incomplete", "response.failed")
        elif kind == "response.output_item.done":
            self._items.append(event.get("item"))
        elif kind.endswith(".delta"):
            part = (kind, event.get("item_id"), event.get("summary_index"))
            return self._shown(part, string(event.get("delta")) or "")
        return ""

    def reply(self) -> Json:
        """Some gateways leave the output out of the last event."""
        return self._head | {"output": self._head.get("output") or self._items}

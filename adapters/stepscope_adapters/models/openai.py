"""OpenAI's Chat Completions API, which OpenRouter, vLLM, llama.cpp and many others also serve."""

from typing import Any, ClassVar
from uuid import uuid4

from stepscope.data import Json, to_json
from stepscope.errors import Ended
from stepscope.model import Conversation, Message, Question, ToolCall
from stepscope.outcomes import Reason
from stepscope_adapters.models.chat import CHAT_LIMITS, ChatRoute, Completion, given
from stepscope_adapters.models.logprobs import read_tokens
from stepscope_adapters.models.wire import dig, parsed, string

# Each server has its own name for the trace, and some refuse the next turn unless they get it back.
_TRACE_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")


class OpenAI(ChatRoute):
    url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    key_variable = "OPENAI_API_KEY"
    path = "/chat/completions"
    token_counts = ("prompt_tokens", "completion_tokens")
    optional_fields: ClassVar = {
        "logprob": ("logprobs", "top_logprobs"),
        "response_format": ("response_format",),
        "json_schema": ("response_format",),
    }

    @classmethod
    def defaults(cls, url: str) -> Json:
        return CHAT_LIMITS

    def chat_body(self, conversation: Conversation) -> Json:
        config = self.seat.config
        return given(
            max_completion_tokens=config.max_tokens,
            temperature=config.temperature,
            seed=config.seed,
            reasoning_effort=config.reasoning_effort,
            tools=[{"type": "function", "function": vars(tool)} for tool in conversation.tools] or None,
            messages=[{"role": "system", "content": conversation.system}, *map(_sent, conversation.messages)],
        )

    def decision_fields(self, questions: dict[str, Question]) -> Json:
        schema = {
            "type": "object",
            "properties": {
                name: {"type": "string", "enum": list(question.options)}
                for name, question in questions.items()
            },
            "required": list(questions),
            "additionalProperties": False,
        }
        return {
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answers", "strict": True, "schema": schema},
            },
            "logprobs": True,
            "top_logprobs": 20,
        }

    def helper_fields(self) -> Json:
        return {"response_format": {"type": "json_object"}}

    def reasoning(self, reply: Any) -> str | None:
        traces = (_joined(dig(reply, "choices", 0, "message", field)) for field in _TRACE_FIELDS)
        return next(filter(None, traces), None)

    def completion(self, reply: Json) -> Completion:
        choice = dig(reply, "choices", 0)
        finish, message = dig(choice, "finish_reason"), dig(choice, "message")
        if finish == "length":
            raise Ended(Reason.TRUNCATED, "the reply was cut off at the token limit; raise max_tokens")
        if (refusal := string(dig(message, "refusal"))) or finish == "content_filter":
            raise Ended(Reason.REQUEST_REFUSED, f"the model refused: {(refusal or finish)[:200]}")
        if finish == "error":
            raise Ended(Reason.API_ERROR, "the provider broke off its reply")
        if not isinstance(message, dict) or not isinstance(listed := message.get("tool_calls") or [], list):
            raise Ended(Reason.API_ERROR, "the reply holds no message")
        if finish == "tool_calls" and not listed:  # it would otherwise pass for a claim of done
            raise Ended(Reason.API_ERROR, "the reply announces a tool call and holds none")
        said = Message("assistant", _joined(message.get("content")), tuple(map(_call, listed)), raw=message)
        return Completion(said, read_tokens(dig(choice, "logprobs", "content")))


def _joined(content: Any) -> str:
    """Text that came as a string or as a list of parts."""
    if isinstance(content, list):
        parts = (string(dig(part, "text")) or string(dig(part, "summary")) for part in content)
        return "\n".join(filter(None, parts))
    return string(content) or ""


def _call(call: Any) -> ToolCall:
    arguments = dig(call, "function", "arguments")
    if isinstance(arguments, str):
        arguments = parsed(arguments)
    return ToolCall(
        id=string(dig(call, "id")) or f"call_{uuid4().hex[:12]}",
        name=string(dig(call, "function", "name")) or "",
        arguments=arguments if isinstance(arguments, dict) else None,
    )


def _sent(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.answers, "content": message.text}
    # Arguments are written anew: servers refuse a history with broken JSON, even their own model's.
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": to_json(call.arguments or {}).decode()},
            **given(extra_content=dig(message.raw, "tool_calls", position, "extra_content")),
        }
        for position, call in enumerate(message.calls)
    ]
    return {
        "role": message.role,
        "content": message.text or (None if calls else ""),
        **given(**{field: dig(message.raw, field) for field in _TRACE_FIELDS}, tool_calls=calls or None),
    }

"""Makes a tiny real call to a model, of each kind that a suite will make, and says what came back."""

import asyncio
import textwrap
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import nullcontext
from decimal import Decimal

from stepscope.errors import BadInput, StopAttempt
from stepscope.kinds.base import kind_of
from stepscope.kinds.coding import agent, tools
from stepscope.kinds.registry import traits_of
from stepscope.log.events import Planned
from stepscope.log.outcomes import Reason
from stepscope.models import decisions
from stepscope.models.base import Call, CallListener, Conversation, Message, Model, ModelContext, Question
from stepscope.models.plugin_calls import new_model
from stepscope.models.services import Services
from stepscope.suite.load import api_of
from stepscope.suite.models import ModelConfig
from stepscope.suite.schema import Suite
from stepscope.suite.secrets import Secrets
from stepscope_adapters.agents.claude_code.agent import ClaudeCode
from stepscope_adapters.agents.claude_code.config import ClaudeCodeConfig
from stepscope_tui.cli.doctor.finding import Doubt, Finding

SECONDS = 120
"""A server may have to load the model first."""

_MAX_QUOTE = 80
Probe = Callable[[Model, Suite], Awaitable[str]]


class Prober:
    """`Prober` sends one tiny real call of each kind to a suite's models."""

    def __init__(self, suite: Suite, planned: Sequence[Planned]) -> None:
        self._suite, self._probes = suite, _probes(suite, planned)
        self.priced: dict[str, bool] = {}
        """For each model that has answered, whether the cost was known."""

    def findings(self, name: str) -> Iterator[Finding]:
        config = self._suite.models[name].with_secrets(Secrets(self._suite.secrets))
        if isinstance(config, ClaudeCodeConfig):
            config = ClaudeCode.model_behind(config) or config
        if config.upstream:  # That model is probed under its own name.
            return
        if "work" in api_of(config).abilities:
            yield Finding(
                f"probe {name}", "note", "not made, since only the agent knows which model it calls"
            )
            return
        for probe in self._probes[name]:
            yield asyncio.run(self._call(name, config, probe))

    async def _call(self, name: str, config: ModelConfig, probe: Probe) -> Finding:
        what, services, listener = f"probe {name}", Services(), _Listener()
        calls: list[Call] = []
        context = ModelContext(name, config, None, services, calls.append, nullcontext, listener)
        try:
            async with asyncio.timeout(SECONDS):
                said = await probe(new_model(context), self._suite)
            result = Finding(what, "note" if listener.changes else "ok", said)
        except Doubt as doubt:
            result = Finding(what, "note", str(doubt))
        except TimeoutError:
            result = Finding(what, "broken", f"no answer in {SECONDS} s")
        except (StopAttempt, BadInput) as error:
            result = Finding(what, "broken", f"failed: {error}")
        except (
            Exception
        ) as error:  # A plug-in may raise anything, and the other models are still to be tried.
            result = Finding(what, "broken", f"failed: {type(error).__name__}: {error}")
        finally:
            await services.aclose()
        if answered := [call for call in calls if call.error is None]:
            self.priced[name] = self.priced.get(name, True) and answered[-1].cost_usd is not None
        return Finding(what, result.state, "; ".join([result.detail, *_bill(calls), *listener.changes]))


class _Listener(CallListener):
    def __init__(self) -> None:
        self.changes: list[str] = []

    def waiting(self, seconds: float, cause: str) -> None:
        """A run would try again for minutes, and each try may be billed."""
        raise StopAttempt(Reason.UNAVAILABLE, cause)

    def adjusted(self, text: str) -> None:
        self.changes.append(text)


def _probes(suite: Suite, planned: Sequence[Planned]) -> dict[str, dict[Probe, None]]:
    """Return the kinds of call that each model will get. A server may accept one kind and refuse another."""
    probes: dict[str, dict[Probe, None]] = defaultdict(dict)
    for entry in planned:
        kind = kind_of(entry.kind, suite)
        for name, role in kind.models_used(suite, entry).items():
            if via := suite.models[name].upstream:
                probes[via][_reply if "chat" in api_of(suite.models[via]).abilities else _decision] = None
            elif role == "helper":
                probes[name][_text] = None
            elif "decide" in kind.played_by:
                probes[name][_decision] = None
            else:
                probes[name][_tool_call if "work" in kind.played_by else _reply] = None
            # `models_used` gives each model one role, but a model that decides may also be a text helper.
            if traits_of(entry.kind).has_pages and role in ("player", "teacher"):
                probes[suite.models[name].text_helper or name][_text] = None
    return probes


async def _decision(model: Model, suite: Suite) -> str:
    options = {"fruit": "A fruit", "tool": "A tool"}
    asked = {"label": Question({"question": "What does the text name?"}, options)}
    answer = (await decisions.ask(model, {"text": "An apple"}, asked))["label"]
    said = f"chose {answer.choice!r} for an apple"
    if answer.probabilities:
        listed = ", ".join(f"{option} {share:.2f}" for option, share in answer.probabilities.items())
        return f"{said}, with probabilities ({listed})"
    if model.context.config.escalate or suite.run.hold_below is not None:
        raise Doubt(f"{said}, with no probabilities, so escalate and hold_below have nothing to act on")
    return f"{said}, with no probabilities"


async def _text(model: Model, suite: Suite) -> str:
    request = {
        "goal": 'Search for "apples".',
        "field": {"label": "Search", "role": "textbox"},
        "page": {"title": "Shop", "text": "Search"},
        "recent_actions": [],
    }
    return f"wrote {_quoted(await model.write(request))} for a search field"


async def _tool_call(model: Model, suite: Suite) -> str:
    """The command is only shown, never run."""
    asked = Message("user", "Run `echo ok` with the bash tool.")
    reply = await model.chat(Conversation(agent.SYSTEM, [tools.BASH], [asked]))
    if not reply.calls:
        raise Doubt(f"said {_quoted(reply.text)} and called no tool; check that the server supports tools")
    return f"called {reply.calls[0].name} with {_quoted(tools.command_of(reply.calls[0]))}"


async def _reply(model: Model, suite: Suite) -> str:
    reply = await model.chat(Conversation("Be brief.", [], [Message("user", "Reply with the word ok.")]))
    if not reply.text.strip():
        raise Doubt("replied with no text")
    return f"said {_quoted(reply.text)}"


def _quoted(text: str) -> str:
    """Shorten the text between words, since half of a key would not be recognised and removed."""
    words = textwrap.shorten(
        text, _MAX_QUOTE, placeholder="…", break_on_hyphens=False, break_long_words=False
    )
    return repr(words)


def _bill(calls: list[Call]) -> Iterator[str]:
    answered = [call for call in calls if call.error is None]
    if answered:
        last = answered[-1]
        yield f"{last.model_version or 'it'} answered in {last.seconds:.1f} s"
        if last.input_tokens is not None and last.output_tokens is not None:
            yield f"{last.input_tokens:,} tokens in and {last.output_tokens:,} out"
    if any(call.cost_usd is None for call in calls):
        yield "cost unknown"
    elif answered:
        usd = Decimal(f"{sum(call.cost_usd or 0 for call in calls):.4g}")
        yield f"cost ${usd:f} ({answered[-1].cost_source})"

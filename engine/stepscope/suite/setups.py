"""Setups: the hooks and instructions that a model plays with."""

from typing import Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from stepscope import plugins
from stepscope.data import Json
from stepscope.suite.section import Count, Positive, Section, Text, wrong

DONE_CHECK = "done-check"

_SHARED_KEYS = ("use", "name", "seconds")
_PLUG_IN_KEYS = ("params", "model")
_OWN_KEYS: dict[str, tuple[str, ...]] = {
    "command": ("command",),
    "verifier": ("verifier", "rounds"),
    DONE_CHECK: ("model",),
    **dict.fromkeys(("tests", "evidence", "ledger", "self-verify"), ()),
}
_ADVICE = {
    "command": "; to run it as well, add the hook { command = ... }",
    "verifier": "; to ask it as well, add the hook { verifier = ... }",
}


def keys_in_use(hook: Json) -> Json:
    """A hook's table, less the keys that this hook does not read."""
    taken = (*_SHARED_KEYS, *_OWN_KEYS.get(hook["use"], _PLUG_IN_KEYS))
    return {key: value for key, value in hook.items() if key in taken}


class HookConfig(Section):
    """One entry of `hooks`: a name, a table, or a short form such as `{ verifier = "MODEL" }`."""

    use: str
    name: Text | None = None
    command: Text | None = None
    verifier: str | None = None
    model: Text | None = None
    """For a browser hook that asks one. The default is the contestant's own."""
    rounds: Count = 2
    seconds: Positive = 600
    params: dict[str, Any] | None = None
    """For a plug-in to read."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"use": data}
        if isinstance(data, dict) and "use" not in data:
            if DONE_CHECK in data:
                if "model" in data:
                    raise wrong("model", f"{DONE_CHECK} names the model already")
                others = {key: value for key, value in data.items() if key != DONE_CHECK}
                return {**others, "use": DONE_CHECK, "model": data[DONE_CHECK]}
            return {"use": "verifier" if "verifier" in data else "command", **data}
        return data

    @model_validator(mode="after")
    def _complete(self) -> "HookConfig":
        if self.use not in plugins.installed("hooks"):
            raise ValueError(plugins.unknown("hook", self.use, plugins.installed("hooks")))
        if self.use == "command" and self.command is None:
            raise wrong("command", "is required")
        if self.command and self.verifier:
            raise ValueError("has both command and verifier; make them two hooks")
        if self.use == DONE_CHECK and (self.command or self.verifier):
            raise ValueError(f"{DONE_CHECK} takes neither command nor verifier; name its model under model")
        if self.model and not getattr(self.hook_type, "asks_model", False):
            raise wrong("model", f"the {self.use} hook takes none")
        given = {key: value for key, value in self if key in self.model_fields_set and value is not None}
        if ignored := sorted(given.keys() - keys_in_use(given).keys()):
            raise wrong(ignored[0], f"the {self.use} hook takes none{_ADVICE.get(ignored[0], '')}")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_defaults(self, serialize: SerializerFunctionWrapHandler) -> Json:
        return keys_in_use(serialize(self))

    @property
    def hook_type(self) -> Any:
        return plugins.load("hooks", self.use)

    @property
    def kind(self) -> str:
        """Of the tasks that it judges."""
        return getattr(self.hook_type, "kind", "coding")


class Skill(Section):
    """Instructions that the model may ask for."""

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9-]*$")
    description: Text
    text: Text


class Setup(Section):
    hooks: list[HookConfig] = Field(default_factory=list)
    rule: Text | None = None
    skill: Skill | None = None

    def hooks_for(self, kind: str) -> list[HookConfig]:
        return [hook for hook in self.hooks if hook.kind == kind]

    def fits(self, kind: str) -> bool:
        """Rules and skills are for agents that converse; only a hook makes a setup fit a browser task."""
        for_browser = self.hooks_for("browser")
        if kind == "browser":
            return bool(for_browser)
        return bool(self.rule or self.skill) or not for_browser or for_browser != self.hooks


VERIFY_SKILL = Skill(
    name="verify-change",
    description="Check a finished change against its request. Use it before you say that the work is done.",
    text=(
        "List every requirement of the request. For each one, run a command that would show it failing "
        "if it were not met, and read the output. Then run the whole test suite. Fix what you find, "
        "and only then say that the work is done."
    ),
)

TESTS_FIRST = (
    "Before you change any code, write one test per requirement of the request, run them, and see each "
    "of them fail. Only then write the code that makes them pass."
)

BUILT_IN: dict[str, dict[str, Any]] = {
    "plain": {},
    "self-verify": {"hooks": ["self-verify"]},
    "skill": {"skill": VERIFY_SKILL},
    "stop-hook": {"hooks": ["tests", "evidence"]},
    "tests-first": {"rule": TESTS_FIRST},
    "verifier": {"hooks": ["verifier"]},
    "guarded": {"hooks": ["tests", "evidence", "ledger"]},
    DONE_CHECK: {"hooks": [DONE_CHECK]},
}

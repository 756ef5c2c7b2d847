"""Setups: the hooks and instructions that a model plays with."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import Field

from stepscope import plugins
from stepscope.errors import BadInput
from stepscope.suite.hooks import DONE_CHECK, AnyHookConfig, HookConfig
from stepscope.suite.section import Section, Text


class Skill(Section):
    """Instructions that the model may ask for."""

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9-]*$")
    description: Text
    text: Text


class Setup(Section):
    """One `[setups]` table."""

    hooks: list[AnyHookConfig] = Field(default_factory=list)
    rule: Text | None = None
    skill: Skill | None = None

    def hooks_for(self, kind: str) -> list[HookConfig]:
        return [hook for hook in self.hooks if hook.judges(kind)]

    def fits(self, kind: str, *, converses: bool) -> bool:
        """Whether it applies to a kind of task. Rules and skills are only for an agent that converses."""
        return bool(self.hooks_for(kind)) or (converses and bool(self.rule or self.skill or not self.hooks))


def refuse_unused_hooks(setups: Mapping[str, Setup], chosen: Collection[str], kinds: Collection[str]) -> None:
    """Raise `BadInput` for a chosen setup whose hooks would never run, although one is the user's own."""
    for name, setup in setups.items():
        if name in chosen and not any(map(setup.hooks_for, kinds)):
            for position, hook in enumerate(setup.hooks):
                if hook.use not in plugins.installed("hooks"):
                    have = " or ".join(sorted(kinds))
                    raise BadInput(
                        f"setups.{name}.hooks[{position}]: {hook.use} would never run, "
                        f"since its `kinds` does not name {have}"
                    )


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

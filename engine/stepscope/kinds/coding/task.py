"""The keys of a coding task."""

import re
from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator, model_validator

from stepscope.suite.graders import TaskWithGraders
from stepscope.suite.section import Count, File, Folder, Section, Text, beside_suite, wrong

PYPI = re.compile(r"pypi:(?P<name>[A-Za-z0-9][\w.-]*)==(?P<version>\w[\w.!+-]*)")
GIT = re.compile(r"(?P<url>(?:\w+://|\w+@)[^#]+)#(?P<commit>\w[\w./-]*)")


class Requirement(Section):
    text: Text
    """Shown to the agent."""
    check: Text
    """Never shown to the agent."""


class ScriptedTurn(Section):
    """One scripted turn. With neither `run` nor `patch` it claims done."""

    say: str = ""
    run: Text | None = None
    patch: File | None = None

    @model_validator(mode="after")
    def _one_action(self) -> "ScriptedTurn":
        if self.run and self.patch:
            raise ValueError("has both run and patch; make them two turns")
        return self


class WrongPatch(Section):
    patch: File
    fails: list[Count] = Field(min_length=1)
    """The numbers, from 1, of exactly the requirements that it must miss."""


class CodingTask(TaskWithGraders):
    repo: Text
    request: Text
    test: Text | None = None
    prepare: Text | None = None
    protect: list[Text] = Field(default=["test*", "tests/**", "conftest.py"])
    include: list[Text] = Field(default_factory=list)
    """Paths or globs of what the task needs although git ignores it, or it looks like a credential file."""
    hidden: Folder | None = None
    requirements: list[Requirement] = Field(default_factory=list)
    solution: list[ScriptedTurn] | None = None
    script: list[ScriptedTurn] | None = None
    """What `script` plays in place of the solution, to show a flawed attempt."""
    wrong: list[WrongPatch] = Field(default_factory=list)

    @field_validator("repo")
    @classmethod
    def _known_source(cls, repo: str, info: ValidationInfo) -> str:
        if re.match(r"https?://[^/]*@", repo):
            raise ValueError("holds a login, which would be stored; use git's credential helper instead")
        if PYPI.fullmatch(repo) or GIT.fullmatch(repo):
            return repo
        if repo.startswith("pypi:"):
            raise ValueError("must be pypi:NAME==VERSION")
        if re.match(r"\w+://|\w+@", repo):
            raise ValueError("a git URL must end in #COMMIT, so that every run starts from the same code")
        return str(beside_suite(Path(repo), info, folder=True))

    @field_validator("include")
    @classmethod
    def _inside_the_repo(cls, include: list[str]) -> list[str]:
        for pattern in include:
            if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
                raise ValueError(f"{pattern} must be a path from the repo's root, and inside it")
        return include

    @model_validator(mode="after")
    def _consistent(self) -> "CodingTask":
        if self.hidden and not (self.requirements or self.graders):
            raise wrong("requirements", "is required with hidden, or nothing would run the hidden tests")
        if any(number > len(self.requirements) for patch in self.wrong for number in patch.fails):
            raise wrong("wrong", f"names a requirement past the last, which is {len(self.requirements)}")
        return self

    @property
    def folder(self) -> Path | None:
        """The repo, where it is a folder and needs no fetching."""
        return Path(self.repo) if Path(self.repo).is_absolute() else None

    @property
    def brief(self) -> str:
        numbered = [
            f"{number}. {requirement.text}" for number, requirement in enumerate(self.requirements, 1)
        ]
        return "\n".join([self.request.strip(), "", "Requirements:", *numbered]) if numbered else self.request

    @property
    def is_graded(self) -> bool:
        return bool(self.test or self.requirements or self.graders)

    @property
    def has_solution(self) -> bool:
        return self.solution is not None or self.script is not None

    def includes(self, root: Path) -> tuple[str, ...] | None:
        return tuple(self.include) if root == self.folder else None

    def answers(self) -> list[Path]:
        plays: list[ScriptedTurn | WrongPatch] = [*(self.solution or []), *(self.script or []), *self.wrong]
        return [*filter(None, (self.hidden, *(play.patch for play in plays))), *super().answers()]

    def files(self) -> list[Path]:
        return [*filter(None, [self.folder]), *self.answers()]

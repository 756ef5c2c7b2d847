"""This module defines a suite as a whole. Each task kind adds its own keys to `Task`."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    SerializeAsAny,
    Strict,
    ValidationInfo,
    model_validator,
)

from stepscope import plugins
from stepscope.log.flags.names import SILENT_SECONDS, Flag
from stepscope.suite.apps import App, SharedSite, site_of
from stepscope.suite.model_api import model_table
from stepscope.suite.models import ModelConfig, headers_of
from stepscope.suite.plugin_scope import PluginScope, record_of, scope_for
from stepscope.suite.secrets import PLACEHOLDER, Secret, placeholder
from stepscope.suite.section import Amount, Count, Place, Positive, Section, Text, plugin_of, wrong
from stepscope.suite.setups import Setup


class Limits(Section):
    """The `[limits]` table holds the budgets of one attempt."""

    seconds: Positive = 900
    actions: Count = 60
    decisions: Count = 120
    turns: Count = 60
    cost_usd: Positive | None = None
    command_seconds: Positive = 300


class RunOptions(Section):
    """The `[run]` table says how a run is made. Flags of the same names win over it."""

    models: list[str] = Field(default_factory=list)
    setups: list[str] = Field(default=["plain"], min_length=1)
    tasks: list[str] = Field(default_factory=list)
    sample: Count | None = None
    seed: Annotated[int, Strict()] | None = None
    verifier: str | None = None
    takeover: str | None = None
    repeat: Count = Field(default=1, le=10_000)
    jobs: Count = Field(default=4, le=1024)
    max_cost: Amount | None = None
    screenshots: bool = True
    film: bool = False
    controls: bool = True
    pace: Amount = 0
    hold_below: Amount | None = Field(default=None, le=1)
    hold_on: list[Flag] = Field(default_factory=list)
    stop_on: list[Flag] = Field(default_factory=list)
    silent_seconds: Positive = SILENT_SECONDS


class Viewport(Section):
    """The viewport is the size of the browser's screen, in pixels."""

    width: Count = Field(default=1120, ge=200, le=4096)
    height: Count = Field(default=780, ge=200, le=4096)

    @model_validator(mode="before")
    @classmethod
    def _from_a_pair(cls, data: Any) -> Any:
        is_pair = isinstance(data, list) and len(data) == 2
        return dict(zip(("width", "height"), data, strict=True)) if is_pair else data


USUAL_VIEWPORT = Viewport()


class BrowserOptions(Section):
    """The `[browser]` table says where a browser may go, and which operations are offered."""

    allowed_hosts: list[Text] | None = None
    viewport: Viewport = Field(default=USUAL_VIEWPORT, exclude_if=lambda size: size == USUAL_VIEWPORT)
    press_enter: bool = True
    back: bool = True
    parallel: bool = Field(default=False, exclude_if=lambda parallel: not parallel)
    """Attempts stay side by side on a site that one of them has changed."""
    more_actions: bool = True
    """Keys, dragging, uploads and the other operations that are offered only where a page gives cause."""
    address_bar: bool = False


class Task(Section):
    """A task has these keys, whatever its kind. Each kind adds its own in a subclass."""

    id: Text
    kind: Annotated[str, plugin_of("kinds")]
    group: Text | None = None
    """Reports give a pass rate per group."""
    models: list[str] | None = None
    limits: Limits = Limits()
    row: dict[str, str] = Field(default_factory=dict, exclude_if=lambda row: not row)
    """Filled in by stepscope for a task that `each` made."""
    command_keys: ClassVar[Collection[str]] = ()
    """Its keys that hold a shell command, besides any named `command`. A row's values are quoted in them."""
    script_keys: ClassVar[Collection[str]] = ()
    """Its keys that hold code in another language. They take only a row's values that need no quoting."""
    usual_limits: ClassVar[Limits] = Limits()
    """For the keys that neither the task nor its suite sets."""
    uses_secrets: ClassVar[bool] = False
    """Whether the placeholders of `[secrets]` are filled in for it."""

    @classmethod
    def known_keys(cls) -> set[str]:
        return super().known_keys() | {"each"}

    @property
    def brief(self) -> str:
        """What the model is asked to do."""
        raise NotImplementedError

    @property
    def test_command(self) -> str | None:
        """What the model can run to test its work."""
        return None

    @property
    def has_partial_diffs(self) -> bool:
        """Whether the work may lie outside the folder that diffs show."""
        return False

    @property
    def has_solution(self) -> bool:
        """Whether the `script` model can play it."""
        return type(self).solve is not Task.solve

    @property
    def shared_site(self) -> SharedSite | None:
        return None

    def solve(self, state: dict[str, Any], options: list[str]) -> str:
        """The option that the `script` model chooses, for a kind that is played through `Player`."""
        raise NotImplementedError

    def judges(self) -> list[str]:
        """The models that grade it."""
        return []

    def files(self) -> list[Path]:
        """The files and folders that make up the task. `resume` refuses a change in them."""
        return []

    def sent_files(self) -> list[Path]:
        """What a cluster's worker needs for the task."""
        return self.files()

    def includes(self, root: Path) -> tuple[str, ...] | None:
        """If this one of its folders is a repo, the ignored files that the task needs from it."""
        return None

    def answers(self) -> list[Path]:
        """Those of its files that no agent may see."""
        return []


class TaskWithApp(Task):
    """`TaskWithApp` is a task that may be played on an entry of `[apps]`."""

    app: Text | None = None
    app_table: App | None = None
    """Filled in by stepscope, so that the task holds all that defines it."""

    @property
    def shared_site(self) -> SharedSite | None:
        app = self.app_table
        return SharedSite(site_of(app.url), True, app.reset is not None) if app and app.url else None

    def files(self) -> list[Path]:
        app = self.app_table
        return [*([app.seed] if app and app.seed else []), *super().files()]

    def sent_files(self) -> list[Path]:
        app = self.app_table
        return [*([app.folder] if app and (app.start or app.reset) else []), *super().sent_files()]


def _of_its_kind(data: Any, info: ValidationInfo) -> Any:
    if not isinstance(data, dict):
        return data
    if not (isinstance(given := data.get("kind"), str) or callable(given)):
        raise wrong("kind", f"is required, as one of: {', '.join(sorted(plugins.installed('kinds')))}")
    try:
        kind = plugins.find("kinds", given)
    except plugins.BadPlugin as error:
        raise wrong("kind", str(error)) from error
    if (task_type := getattr(plugins.load("kinds", kind), "task_type", None)) is None:
        raise wrong("kind", f"{kind} must be a subclass of stepscope.Kind, with a task_type")
    return task_type.model_validate({**data, "kind": kind}, context=info.context)


class Suite(Section):
    """A suite holds tasks, the models and setups that play them, and the options of a run."""

    name: Text
    protocol: Literal["standard", "reference"] = "standard"
    private: list[Place] = Field(default_factory=list)
    """What no agent may see. The resolved suite adds every task's answers, also of tasks left out."""
    plugin_scope: PluginScope | None = None
    """Filled in by stepscope where the suite names a file beside it, or was given Python objects."""
    sampled_from: Count | None = None
    """Filled in by stepscope with the number of tasks that `run.sample` drew from."""
    run: RunOptions = RunOptions()
    limits: Limits = Limits()
    browser: BrowserOptions = BrowserOptions()
    secrets: dict[str, Secret] = Field(default_factory=dict, exclude_if=lambda secrets: not secrets)
    models: dict[str, Annotated[SerializeAsAny[ModelConfig], BeforeValidator(model_table)]] = Field(
        default_factory=dict
    )
    setups: dict[str, Setup] = Field(default_factory=dict)
    apps: dict[str, App] = Field(default_factory=dict, exclude_if=lambda apps: not apps)
    tasks: list[Annotated[SerializeAsAny[Task], BeforeValidator(_of_its_kind)]] = Field(min_length=1)

    @classmethod
    def known_keys(cls) -> set[str]:
        return super().known_keys() | {"defaults"}

    @cached_property
    def judges(self) -> dict[str, list[str]]:
        """The models that grade each task that has any, by its id."""
        return {task.id: names for task in self.tasks if (names := task.judges())}

    @model_validator(mode="before")
    @classmethod
    def _secrets_by_variable(cls, data: Any) -> Any:
        declared = data.get("secrets") if isinstance(data, dict) else None
        for name, secret in declared.items() if isinstance(declared, dict) else []:
            if not PLACEHOLDER.fullmatch(placeholder(name)) or name != name.strip():
                raise wrong(f"secrets.{name}", "a name must be made of letters, digits, _ and -")
            if isinstance(secret, str):
                raise wrong(f"secrets.{name}", 'must name a variable, as in { env = "SHOP_PASSWORD" }')
        return data

    @model_validator(mode="after")
    def _headers_name_secrets(self) -> "Suite":
        for model, config in self.models.items():
            for header, value in headers_of(config).items():
                for name in set(PLACEHOLDER.findall(value)) - self.secrets.keys():
                    cause = plugins.unknown("secret", name, self.secrets)
                    raise wrong(f"models.{model}.headers.{header}", cause)
        return self

    @model_validator(mode="after")
    def _distinct_ids(self) -> "Suite":
        seen: set[str] = set()
        for position, task in enumerate(self.tasks):
            if task.id in seen:
                hint = '; name columns that tell the rows apart, as in "close-{order}"' if task.row else ""
                raise wrong(f"tasks[{position}].id", f"{task.id!r} is used twice{hint}")
            seen.add(task.id)
        return self

    # Whether mypy infers this signature depends on the order in which it checks the modules.
    @model_validator(mode="wrap")  # type: ignore[arg-type, unused-ignore]
    @classmethod
    def _in_scope(
        cls, data: Any, handler: ModelWrapValidatorHandler["Suite"], info: ValidationInfo
    ) -> "Suite":
        if not isinstance(data, dict):
            return handler(data)
        folder = info.context["folder"] if info.context else None
        with plugins.within(scope_for(data.get("plugin_scope"), folder)) as scope:
            return handler(data).model_copy(update={"plugin_scope": record_of(scope)})

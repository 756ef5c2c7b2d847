"""Turns a suite and the user's flags into the resolved suite: all that a run needs, with nothing implied."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stepscope import plugins
from stepscope.data import Json
from stepscope.errors import BadInput, error_context
from stepscope.models.base import Ability, Model
from stepscope.suite import setups
from stepscope.suite.models import ModelConfig
from stepscope.suite.schema import RunOptions, Suite, Task
from stepscope.suite.setups import Setup
from stepscope.suite.source import Source

LOCAL_HELPER = "local-helper"
_NEED_NO_ENTRY = ("local", "script", "majority", "keywords")
_CANNOT = {"write": "writes no text", "chat": "writes no text", "decide": "decides no browser steps"}

_PLAINER = {
    "missing": "is required",
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "list_type": "must be a list, in square brackets",
    "string_type": "must be text, in quotes",
    "path_type": "must be a path, in quotes",
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number, without quotes",
    "too_short": "must not be empty",
}


def api_of(config: ModelConfig) -> type[Model]:
    api: type[Model] = plugins.load("apis", config.api)
    return api


def load(source: Source, **flags: Any) -> Suite:
    """Flags are keys of `[run]`; None and empty ones are not given. Raises `BadInput("file: key: cause")`."""
    with _validating(source.label):
        suite = Suite.model_validate(source.data, context={"folder": source.folder})
        given = {key: value for key, value in flags.items() if value not in (None, (), [])}
        run = RunOptions.model_validate({**suite.run.model_dump(), **given})
        answers = (path for task in suite.tasks for path in task.answers())
        suite = suite.model_copy(update={"private": list(dict.fromkeys([*suite.private, *answers]))})
        if source.only is not None:
            suite = suite.model_copy(
                update={"tasks": [task for task in suite.tasks if task.id in source.only]}
            )
            if not suite.tasks:
                raise BadInput(f"tasks: has none of {', '.join(sorted(source.only))}")
        resolved = _Resolver(suite, run).resolved()
        if "takeover" in given and resolved.run.models == [run.takeover]:
            raise BadInput(
                f"run.takeover: {run.takeover!r} is the only player, and cannot be its own teacher"
            )
        return resolved


def model_in(source: Source, name: str) -> ModelConfig | None:
    """One `[models]` table of a suite, with its API's defaults. None if it has no such table."""
    tables = source.data.get("models")
    if not isinstance(tables, dict) or name not in tables:
        return None
    with _validating(f"{source.label}: models.{name}"):
        return _settled(ModelConfig.model_validate(tables[name], context={"folder": source.folder}))


def _settled(config: ModelConfig) -> ModelConfig:
    api, price = api_of(config), config.price
    writes = api.abilities & {"chat", "work"}
    if writes and price and price.input and "output" not in price.model_fields_set:
        config = config.model_copy(update={"price": price.model_copy(update={"output_unknown": True})})
    return api.with_defaults(config)


@contextmanager
def _validating(where: str) -> Iterator[None]:
    with error_context(where):
        try:
            yield
        except ValidationError as error:
            raise BadInput(_first_cause(error)) from error


def _first_cause(error: ValidationError) -> str:
    first = error.errors()[0]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    if first["type"] == "suite":
        key += f".{first['ctx']['key']}"
    message = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key.removeprefix('.')}: {_PLAINER.get(first['type'], message)}"


class _Resolver:
    def __init__(self, suite: Suite, run: RunOptions) -> None:
        self._suite, self._run = suite, run
        self._models: dict[str, ModelConfig] = {}

    def resolved(self) -> Suite:
        suite = self._suite
        for name in suite.models:
            self._model(name, "models")
        for position, task in enumerate(suite.tasks):
            for name in task.models or []:
                self._model(name, f"tasks[{position}].models")
        tasks = [self._with_limits(task) for task in self._chosen_tasks()]
        players = list(dict.fromkeys(self._run.models)) or self._default_players(tasks)
        if self._run.takeover is not None:
            self._model(self._run.takeover, "run.takeover", "decide")
        for name in players:
            self._model(name, "run.models")
            self._give_helper(name)
            self._give_teacher(name)
        chosen = {name: self._setup(name) for name in self._run.setups}
        changes: Json = {
            "run": self._run.model_copy(update={"models": players, "setups": list(chosen)}),
            "models": self._models,
            "setups": {"plain": Setup(), **chosen},
            "tasks": tasks,
        }
        if suite.protocol == "reference":
            changes["browser"] = suite.browser.model_copy(update={"press_enter": False, "back": False})
        return suite.model_copy(update=changes)

    def _model(self, name: str, key: str, needs: Ability | None = None) -> ModelConfig:
        """Make sure that `name`, found under `key`, has a settled entry."""
        if name not in self._models:
            config = self._suite.models.get(name) or self._short_form(name, key)
            if self._suite.protocol == "reference":
                config = config.model_copy(update={"overflow": "refuse"})
            with error_context(f"models.{name}", "."):
                self._models[name] = _settled(config)
            if config.text_helper:
                self._model(config.text_helper, f"models.{name}.text_helper", "write")
            if config.escalate:
                if not api_of(config).abilities & {"decide", "classify"}:
                    raise BadInput(
                        f"models.{name}.escalate: api {config.api!r} makes no decisions to hand on"
                    )
                self._judge(config.escalate.to, f"models.{name}.escalate.to")
                self._refuse_circle(
                    name, "escalate.to", lambda link: link.escalate.to if link.escalate else None
                )
            if config.takeover is not None:
                self._model(name, f"models.{name}.takeover", "decide")
                self._model(config.takeover, f"models.{name}.takeover", "decide")
                self._refuse_circle(name, "takeover", lambda link: link.takeover)
        config = self._models[name]
        if needs and needs not in api_of(config).abilities:
            raise BadInput(f"{key}: {name!r} cannot do this, since api {config.api!r} {_CANNOT[needs]}")
        return config

    def _judge(self, name: str, key: str) -> None:
        """A model that is asked single questions, in the middle of another's play."""
        if api_of(self._model(name, key, "decide")).scripted:
            raise BadInput(f"{key}: {name!r} cannot do this, since it only plays a task's solution")

    def _refuse_circle(self, name: str, key: str, following: Callable[[ModelConfig], str | None]) -> None:
        chain = [name]
        while (config := self._models.get(chain[-1])) and (link := following(config)):
            if link == name:
                circle = f"goes in a circle: {' -> '.join([*chain, name])}"
                raise BadInput(f"models.{name}.{key}: {circle if chain[1:] else 'must name another model'}")
            if link in chain:
                return  # a circle further on, which is refused at one of its own models
            chain.append(link)

    def _short_form(self, name: str, key: str) -> ModelConfig:
        if name.endswith(".json"):
            with _validating(key):
                return ModelConfig.model_validate(
                    {"api": "local", "head": name}, context={"folder": Path.cwd()}
                )
        provider, _, model = name.partition("/")
        if model and provider in plugins.installed("providers"):
            with _validating(f"{key}: {name}"):
                return ModelConfig.model_validate(plugins.load("providers", provider)(model))
        if name in _NEED_NO_ENTRY:
            return ModelConfig(api=name)
        if name == LOCAL_HELPER:
            return ModelConfig(api="local")
        short_forms = [f"{known}/{model or 'NAME'}" for known in plugins.installed("providers")]
        known = {*self._suite.models, *_NEED_NO_ENTRY, *short_forms}
        raise BadInput(f"{key}: {plugins.unknown('model', name, known)}")

    def _give_helper(self, name: str) -> None:
        config = self._models[name]
        if config.text_helper is None and "decide" in api_of(config).abilities:
            helper = name if config.api in _NEED_NO_ENTRY else LOCAL_HELPER
            self._model(helper, f"models.{name}.text_helper")
            self._models[name] = config.model_copy(update={"text_helper": helper})

    def _give_teacher(self, name: str) -> None:
        """The run's teacher takes the place of a model's own, and has none itself."""
        config, teacher = self._models[name], self._run.takeover
        if teacher is not None and "decide" in api_of(config).abilities:
            config = config.model_copy(update={"takeover": None if teacher == name else teacher})
            self._models[name] = config
        if config.takeover is not None:
            self._give_helper(config.takeover)

    def _default_players(self, tasks: list[Task]) -> list[str]:
        aides = {config.text_helper for name, config in self._models.items() if config.text_helper != name}
        hooks = [hook for setup in self._suite.setups.values() for hook in setup.hooks]
        aides |= {name for hook in hooks for name in (hook.verifier, hook.model)}
        aides |= {config.escalate.to for config in self._models.values() if config.escalate}
        aides |= {config.takeover for config in self._models.values()}
        aides |= {self._run.verifier, self._run.takeover}
        entries = [name for name in self._suite.models if name not in aides] or ["local"]
        return list(dict.fromkeys([*entries, *(name for task in tasks for name in task.models or [])]))

    def _setup(self, name: str) -> Setup:
        if name not in self._suite.setups and name not in setups.BUILT_IN:
            known = {*self._suite.setups, *setups.BUILT_IN}
            raise BadInput(f"run.setups: {plugins.unknown('setup', name, known)}")
        setup = self._suite.setups.get(name) or Setup.model_validate(setups.BUILT_IN[name])
        hooks = []
        for hook in setup.hooks:
            if hook.use == "verifier":
                verifier = hook.verifier or self._run.verifier
                if verifier is None:
                    raise BadInput(f"setups.{name}: needs a model to verify with; name one with --verifier")
                self._model(verifier, f"setups.{name}.hooks", "chat")
                hook = hook.model_copy(update={"verifier": verifier})
            if hook.model:
                self._judge(hook.model, f"setups.{name}.hooks")
            hooks.append(hook)
        return setup.model_copy(update={"hooks": hooks})

    def _chosen_tasks(self) -> list[Task]:
        tasks, globs = self._suite.tasks, self._run.tasks
        for glob in globs:
            if not any(_named(task, glob) for task in tasks):
                raise BadInput(f"run.tasks: {plugins.unknown('task', glob, [task.id for task in tasks])}")
        return [task for task in tasks if not globs or any(_named(task, glob) for glob in globs)]

    def _with_limits(self, task: Task) -> Task:
        shared, own = (limits.model_dump(exclude_unset=True) for limits in (self._suite.limits, task.limits))
        return task.model_copy(update={"limits": task.usual_limits.model_copy(update=shared | own)})


def _named(task: Task, glob: str) -> bool:
    return task.id == glob or fnmatchcase(task.id, glob)

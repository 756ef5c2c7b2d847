"""This module defines the keys of Harbor's `task.toml` that decide how a task runs, or whether it can."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

_NetworkMode = Literal["public", "no-network", "allowlist"]
_FROM_THE_HOST = re.compile(r"\$\{(?P<name>[^}:]+)(:-(?P<default>.*))?\}")


class _HarborPhase(BaseModel):
    timeout_sec: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    user: str | int | None = None
    network_mode: _NetworkMode | None = None


class _HarborVerifier(_HarborPhase):
    timeout_sec: float = Field(default=600, gt=0, allow_inf_nan=False)
    env: dict[str, str] = {}
    environment_mode: str | None = None
    environment: Any = None
    collect: Any = None


class _HarborEnvironment(BaseModel):
    docker_image: str | None = None
    workdir: str | None = None
    env: dict[str, str] = {}
    network_mode: _NetworkMode | None = None
    allow_internet: bool = True
    os: str = "linux"
    gpus: int | None = None
    tpu: Any = None
    mcp_servers: Any = None
    healthcheck: Any = None
    skills_dir: Any = None


class _HarborSolution(BaseModel):
    env: dict[str, str] = {}


class HarborConfig(BaseModel):
    """This is a `task.toml`. As in Harbor, keys that are not known are ignored."""

    metadata: dict[str, Any] = {}
    agent: _HarborPhase = _HarborPhase()
    verifier: _HarborVerifier = _HarborVerifier()
    environment: _HarborEnvironment = _HarborEnvironment()
    solution: _HarborSolution = _HarborSolution()
    steps: Any = None

    def has_network(self, phase: _HarborPhase) -> bool:
        return self._network_mode(phase) == "public"

    def unsupported(self) -> Iterator[str]:
        """What the task needs and stepscope lacks, each with its key."""
        environment, verifier, phases = self.environment, self.verifier, (self.agent, self.verifier)
        is_separate = verifier.environment_mode == "separate" or verifier.environment is not None
        needs = {
            "GPUs (gpus)": environment.gpus,
            "TPUs (tpu)": environment.tpu,
            f"{environment.os} containers (os)": environment.os.lower() != "linux",
            "MCP servers (mcp_servers)": environment.mcp_servers,
            "services that start with the container (healthcheck)": environment.healthcheck,
            "skills (skills_dir)": environment.skills_dir,
            "tasks of several steps (steps)": self.steps,
            "a separate container for the verifier (environment_mode)": is_separate,
            "collect hooks (collect)": verifier.collect,
            "a network allowlist (network_mode)": "allowlist" in map(self._network_mode, phases),
            "a user other than root (user)": any(
                phase.user not in (None, "root", "0", 0) for phase in phases
            ),
        }
        yield from (need for need, is_needed in needs.items() if is_needed)
        # Such a variable is mostly a key, which would be stored with the task and shown to the agent's code.
        values = (*environment.env.values(), *verifier.env.values(), *self.solution.env.values())
        found = filter(None, map(_FROM_THE_HOST.fullmatch, values))
        if names := sorted({variable["name"] for variable in found if variable["default"] is None}):
            yield f"variables from this machine ({', '.join(names)})"

    def _network_mode(self, phase: _HarborPhase) -> str:
        older = "public" if self.environment.allow_internet else "no-network"
        return phase.network_mode or self.environment.network_mode or older


def filled_in(env: dict[str, str]) -> dict[str, str]:
    """The variables, with the default of each `${NAME:-default}`."""
    return {
        name: found["default"] if (found := _FROM_THE_HOST.fullmatch(value)) else value
        for name, value in env.items()
    }

"""Has the type checker hold each entry point of `stepscope.environments` to the engine's interface for it.

The engine loads these by name, so no other line of code puts the two side by side.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepscope.attempt.apps import OpenApp
    from stepscope.kinds.artifact.runner import ArtifactRunner
    from stepscope.kinds.browser.agent_browser import AgentBrowser
    from stepscope.kinds.browser.command_check import RunOnHost
    from stepscope.kinds.browser.driver import Browser
    from stepscope.kinds.coding.workspace import Workspaces
    from stepscope.runs.engine_options import Publisher
    from stepscope.runs.executor import ProgramAttempt, RemoteExecutor
    from stepscope_adapters.agents.exec.attempt import ExecAttempt
    from stepscope_adapters.apps.launcher import open_app
    from stepscope_adapters.chromium.agent.browser import AgentChromium
    from stepscope_adapters.chromium.artifacts.offline_browser import OfflineChromium
    from stepscope_adapters.chromium.browser import Chromium
    from stepscope_adapters.dask.executor import DaskExecutor
    from stepscope_adapters.mqtt.publisher import MqttPublisher
    from stepscope_adapters.sandbox.host_command import run
    from stepscope_adapters.sandbox.workspaces import FolderWorkspaces

    agent_browser: type[AgentBrowser] = AgentChromium
    app: OpenApp = open_app
    browser: type[Browser] = Chromium
    cluster: type[RemoteExecutor] = DaskExecutor
    exec: type[ProgramAttempt] = ExecAttempt
    host_command: RunOnHost = run
    mqtt: type[Publisher] = MqttPublisher
    artifact_runner: type[ArtifactRunner] = OfflineChromium
    workspaces: type[Workspaces] = FolderWorkspaces

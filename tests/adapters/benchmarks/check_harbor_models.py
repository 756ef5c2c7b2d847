"""`make check-harbor`: Harbor's own models must accept the miniatures, and read them as stepscope does."""

import json
import subprocess
from pathlib import Path

from stepscope_adapters.benchmarks import harbor
from support.harbor_tasks import NETWORKS, UNSUPPORTED, harbor_task

PYTHON = Path(__file__).parents[3] / "build/harbor/bin/python"
READ = """
import json, sys
from harbor.models.task.config import TaskConfig
from harbor.models.task.task import Task

for folder in sys.argv[2:]:
    if sys.argv[1] == "config":
        TaskConfig.model_validate_toml(open(f"{folder}/task.toml").read())
        continue
    assert Task.is_valid_dir(folder), folder
    task = Task(folder)
    agent, verifier, environment = task.config.agent, task.config.verifier, task.config.environment
    public = [(phase.network_mode or environment.network_mode) == "public" for phase in (agent, verifier)]
    print(json.dumps([task.instruction, agent.timeout_sec, verifier.timeout_sec, *public]))
"""


def by_harbor(part, *folders):
    argv = [PYTHON, "-W", "ignore", "-c", READ, part, *folders]
    return subprocess.run(argv, env={"HARBOR_TELEMETRY": "0"}, capture_output=True, text=True)


def test_harbor_reads_the_miniatures_as_stepscope_does(tmp_path):
    folders = [harbor_task(tmp_path / f"task-{n}", **tables) for n, (tables, *_) in enumerate(NETWORKS)]
    done = by_harbor("task", *folders)
    assert done.returncode == 0, done.stderr
    assert list(map(json.loads, done.stdout.splitlines())) == [
        [t["request"], t["limits"]["seconds"], t["reward"]["seconds"], t["network"], t["reward"]["network"]]
        for t in harbor.read(tmp_path).data["tasks"]
    ]


def test_what_stepscope_refuses_is_valid_for_harbor_and_a_wrong_key_is_not(tmp_path):
    folders = [harbor_task(tmp_path / f"task-{n}", **tables) for n, tables in enumerate(UNSUPPORTED.values())]
    done = by_harbor("config", *folders)
    assert done.returncode == 0, done.stderr
    wrong = harbor_task(tmp_path / "wrong", agent={"network_mode": "some"})
    assert "ValidationError" in by_harbor("config", wrong).stderr

"""Miniature tasks in Harbor's format. `make check-harbor` has Harbor's own models read them."""

import tomlkit

CANARY = "<!-- a canary for those who filter training data -->\n\n"
INSTRUCTION = "Install a program `greet` that prints $GREETING, and write `done` to the file `state`.\n"
SOLVE = """#!/bin/bash
mkdir -p /usr/local/bin && cp /solution/files/greet /usr/local/bin/ && echo "$WORD" > state
"""
TEST = """#!/bin/bash
if [ "$(greet) $(cat /app/state)" = "$(cat /tests/expected) $WANTED" ]; then r=1; else r=0; fi
echo $r > /logs/verifier/reward.txt
"""

# What stepscope refuses, by a word of its message.
UNSUPPORTED = {
    "GPUs": {"environment": {"gpus": 1}},
    "windows": {"environment": {"os": "windows"}},
    "MCP": {"environment": {"mcp_servers": [{"name": "tools", "url": "http://tools/sse"}]}},
    "healthcheck": {"environment": {"healthcheck": {"command": "true"}}},
    "allowlist": {"agent": {"network_mode": "allowlist", "allowed_hosts": ["example.org"]}},
    "separate": {"verifier": {"environment_mode": "separate"}},
    "other than root": {"agent": {"user": "ann"}},
    "several steps": {"steps": [{"name": "first"}]},
    "JUDGE_KEY": {"verifier": {"env": {"KEY": "${JUDGE_KEY}"}}},
}

# Ways to set the network, with whether the agent and the verifier then have one.
NETWORKS = [
    ({}, True, True),
    ({"environment": {"allow_internet": False}}, False, False),
    ({"environment": {"allow_internet": False, "network_mode": "public"}}, True, True),
    ({"environment": {"network_mode": "no-network"}, "verifier": {"network_mode": "public"}}, False, True),
    ({"agent": {"network_mode": "no-network"}}, False, True),
]


def harbor_task(folder, image="example/greet:1", files=(), **tables):
    """Write a task that is solved outside its working folder. A file whose text is None is left out."""
    config = {
        "schema_version": "1.4",
        "metadata": {"category": "tools"},
        "agent": {"timeout_sec": 120.0},
        "verifier": {"timeout_sec": 60.0, "env": {"WANTED": "${WANTED:-done}"}},
        "solution": {"env": {"WORD": "done"}},
        "environment": {"env": {"GREETING": "hello"}, **({"docker_image": image} if image else {})},
    }
    for name, table in tables.items():
        config[name] = config[name] | table if name in config else table
    texts = {
        "task.toml": tomlkit.dumps(config),
        "instruction.md": CANARY + INSTRUCTION,
        "environment/Dockerfile": "FROM scratch\n",
        "solution/solve.sh": SOLVE,
        "solution/files/greet": '#!/bin/sh\necho "$GREETING"',
        "tests/test.sh": TEST,
        "tests/expected": "hello",
        **dict(files),
    }
    for name, text in texts.items():
        if text is not None:
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    (folder / "solution/files/greet").chmod(0o755)
    return folder

"""Claude Code starts this in place of a shell, and the engine runs the command in the workspace's sandbox.

It runs on the bare interpreter, so it imports only the standard library.
"""

import http.client
import json
import os
import sys
from pathlib import Path


def main() -> int:
    port, _, path = os.environ["STEPSCOPE_SHELL"].partition("/")
    # Only a repo's own hook has input. The shell tool leaves its stdin open for ever.
    is_hook = "CLAUDE_PROJECT_DIR" in os.environ
    order = {"command": sys.argv[1], "cwd": str(Path.cwd()), "stdin": sys.stdin.read() if is_hook else None}
    engine = http.client.HTTPConnection("127.0.0.1", int(port))
    engine.request("POST", f"/{path}", json.dumps(order))
    result = json.load(engine.getresponse())
    sys.stdout.buffer.write(result["output"].encode())
    sys.stderr.buffer.write(result["errors"].encode())
    return int(result["status"])


if __name__ == "__main__":
    sys.exit(main())

"""This module runs the mirror in its own process, so that a burst of events cannot stall the monitor."""

import json
import select
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

from stepscope.errors import BadInput, Fault
from stepscope_adapters.mqtt.broker import Broker
from stepscope_adapters.mqtt.follower import Notice

_STOP_SECONDS = 2


@contextmanager
def mirroring(db: Path, url: str, password: str | None, wanted: str | None) -> Iterator[SimpleQueue[Notice]]:
    """Mirror a run during the block. Afterwards the queue holds every notice that there was."""
    notices: SimpleQueue[Notice] = SimpleQueue()
    with subprocess.Popen(
        # With -P, a file in the user's folder is not imported in place of a library.
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        assert process.stdin
        stopping = threading.Event()
        reading = threading.Thread(target=_read, args=(process, notices, stopping), daemon=True)
        reading.start()
        try:
            # These are not passed as arguments, which every user of the machine could read.
            process.stdin.write(json.dumps([str(db), url, password, wanted]).encode() + b"\n")
            process.stdin.flush()
            yield notices
        finally:
            stopping.set()
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()
            reading.join()


def _read(process: subprocess.Popen[bytes], notices: SimpleQueue[Notice], stopping: threading.Event) -> None:
    for line in process.stdout or ():
        with suppress(ValueError):  # it was killed in mid-line
            notices.put(Notice.model_validate_json(line))
    if process.wait() and not stopping.is_set():
        notices.put(Notice(kind="fault", text=f"the mirror died, with status {process.returncode}"))


def _main() -> None:
    from stepscope_adapters.mqtt.mirror import mirror

    def tell(notices: Notice) -> None:
        print(json.dumps(notices.model_dump()), flush=True)

    def stopped() -> bool:
        """The pipe closes when the command ends, however that comes about."""
        return bool(select.select([sys.stdin], [], [], 0)[0])

    db, url, password, wanted = json.loads(sys.stdin.readline())
    try:
        mirror(Path(db), Broker.at(url, password), wanted, tell, stopped)
    except BadInput as error:
        tell(Notice(kind="bad_input", text=str(error)))
    except Exception as error:
        tell(Notice(kind="fault", text=str(error) if isinstance(error, Fault) else f"the mirror: {error!r}"))


if __name__ == "__main__":
    _main()

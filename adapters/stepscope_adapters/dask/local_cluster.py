"""This module starts the scheduler and workers of `--cluster local`, which end with the engine."""

import asyncio
import math
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from stepscope.errors import Fault
from stepscope_adapters.sandbox import process
from stepscope_adapters.system import temporary_folders

_START_SECONDS = 120
_LOOPBACK = "127.0.0.1"


@asynccontextmanager
async def started(workers: int, jobs: int) -> AsyncIterator[str]:
    """Yields the scheduler's address. The processes have a session of their own, out of Ctrl-C's reach."""
    async with temporary_folders.folder("stepscope-cluster-") as root:
        folder = str(root / "dask")
        argv = [sys.executable, "-P", "-m", __name__, str(workers), str(math.ceil(jobs / workers)), folder]
        # -P does not reach the workers, which would import a file in the user's folder in place of a library.
        env = {**os.environ, "PYTHONSAFEPATH": "1"}
        async with process.started(argv, Path.cwd(), env, apart=True) as cluster:
            assert cluster.stdout is not None
            logs = process.Capture()
            reading = asyncio.create_task(logs.read(cluster.stderr))
            try:
                try:
                    address = await asyncio.wait_for(cluster.stdout.readline(), _START_SECONDS)
                except TimeoutError:
                    raise Fault(f"the local cluster did not start in {_START_SECONDS} s") from None
                if not address:
                    await asyncio.wait([reading], timeout=1)
                    last_words = logs.text().strip().rpartition("\n")[2]
                    raise Fault(f"the local cluster did not start: {last_words}")
                yield address.decode().strip()
            finally:
                reading.cancel()


async def _serve(workers: int, threads: int, folder: str) -> None:
    import dask
    from distributed import LocalCluster

    # The engine reads one line. Whatever else is printed joins the logs.
    with os.fdopen(os.dup(1), "w") as engine:
        os.dup2(2, 1)
        dask.config.set(
            {
                "temporary-directory": folder,
                "distributed.scheduler.http.routes": [],
                "distributed.worker.http.routes": [],
                "distributed.worker.profile.enabled": False,
            }
        )
        cluster = await LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host=_LOOPBACK,
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0", "dashboard": False},
            memory_limit=0,
            asynchronous=True,
        )
        print(cluster.scheduler_address, file=engine)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))

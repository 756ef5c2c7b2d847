"""This module defines the engine's end of the connection to one worker."""

import asyncio
from pathlib import Path

from distributed import Client

from stepscope.errors import Fault
from stepscope.log.events import Planned
from stepscope_adapters.dask import messages as m
from stepscope_adapters.dask.channel import QueueChannel, Receipts
from stepscope_adapters.dask.file_transfer import Packer

_CHUNK_BYTES = 2**20


class WorkerLink:
    """`WorkerLink` sends one worker its messages, and the files that its attempts need."""

    def __init__(self, client: Client, claim: m.AttemptClaimed, packer: Packer | None) -> None:
        self.worker, self._packer = claim.worker, packer
        self.channel: QueueChannel[m.ToWorker] = QueueChannel(client, claim.run_worker)
        self.sending = asyncio.create_task(self.channel.keep_sending())
        self.receipts, self.closed = Receipts[str](), asyncio.Event()
        self._supplying = asyncio.Lock()

    def close(self) -> None:
        self.sending.cancel()
        self.channel.release()
        self.closed.set()

    async def supply(self, planned: Planned) -> None:
        """Return once the worker has the attempt's files. Raises `Fault`."""
        if self._packer and self._packer.due(planned):
            async with self._supplying:
                for tree, root in self._packer.due(planned):
                    await self._send(self._packer, tree, root)

    async def _send(self, packer: Packer, tree: str, root: Path) -> None:
        packed, files = await asyncio.to_thread(packer.pack, tree, root)
        with packed:
            # One chunk is sent at a time, so that other attempts' answers get through between them.
            while True:
                data, (receipt, received) = packed.read(_CHUNK_BYTES), self.receipts.expect()
                self.channel.send(m.Chunk(tree, data, receipt))
                if fault := await received:
                    raise Fault(f"worker {self.worker} cannot keep {root}: {fault}")
                if not data:
                    break
        packer.arrived(tree, root, files)

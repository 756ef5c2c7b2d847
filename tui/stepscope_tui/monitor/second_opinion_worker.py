"""Asks a second model from a thread of its own, so that neither loading it nor waiting stalls the screen."""

import asyncio
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from stepscope.analysis.second_opinion.opinion import Opinion
from stepscope.errors import BadInput
from stepscope.log.fold import AttemptView
from stepscope.models.services import Services
from stepscope.store.reader import StoreReader

if TYPE_CHECKING:
    from stepscope.analysis.second_opinion.model import SecondModel


class SecondOpinionWorker:
    """`SecondOpinionWorker` asks one model about stored steps, on an event loop in its own thread."""

    def __init__(self, db: Path, run_id: str, model: str) -> None:
        self._db, self._run_id, self.model = db, run_id, model
        self._second: SecondModel | None = None
        self._services, self._loop = Services(), asyncio.new_event_loop()
        Thread(target=self._serve, daemon=True).start()  # a model that hangs must not keep us from quitting

    def ask(self, view: AttemptView, n: int) -> Future[Opinion]:
        """The future raises `BadInput` if this model cannot be asked at all."""
        return asyncio.run_coroutine_threadsafe(self._ask(view, n), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop)

    def _serve(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    async def _ask(self, view: AttemptView, n: int) -> Opinion:
        from stepscope.analysis.second_opinion.model import SecondModel
        from stepscope.kinds.base import kind_of

        with StoreReader(self._db) as store:  # a connection belongs to one thread
            self._second = self._second or SecondModel.named(store, self._run_id, self.model)
            kind = kind_of(view.summary.kind)
            question = next(kind.rebuild_questions(store, store.suite(self._run_id), view, n))
        opinion = await self._second.opinion(question, self._services)
        if self._services.down:
            raise BadInput(opinion.detail)
        return opinion

    async def _close(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._services.aclose()
        self._loop.stop()

"""`local`: the keyless model. It decides browser steps and picks field text, on the CPU."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from stepscope.data import Json, sha256, to_json
from stepscope.errors import BadInput, Ended
from stepscope.model import Answer, Call, Model, Question
from stepscope.outcomes import Reason
from stepscope.suite.models import ModelConfig
from stepscope_adapters.local import download, wire

if TYPE_CHECKING:
    from stepscope_adapters.local.scorer import Scorer

HEAD = Path(__file__).with_name("head.json")

T = TypeVar("T")


def _version() -> str:
    return f"{download.REPOSITORY}@{download.REVISION[:8]}+head.{sha256(HEAD.read_bytes())[:8]}"


def _load() -> "Scorer":
    # Imported here, so that only a run that asks `local` pays for numpy and onnxruntime.
    from stepscope_adapters.local.encoder import Encoder
    from stepscope_adapters.local.head import Head
    from stepscope_adapters.local.scorer import Scorer

    return Scorer(Encoder(), Head.load(HEAD))


@dataclass(frozen=True)
class _Loaded:
    scorer: "Scorer"
    version: str
    thread: ThreadPoolExecutor
    turn: asyncio.Lock


@asynccontextmanager
async def _loaded() -> AsyncIterator[_Loaded]:
    thread = ThreadPoolExecutor(1, "local-model")
    try:
        scorer = await asyncio.wrap_future(thread.submit(_load))
        yield _Loaded(scorer, _version(), thread, asyncio.Lock())
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


class Local(Model):
    abilities = frozenset({"decide", "write"})

    @classmethod
    def prepare(cls, config: ModelConfig) -> str:
        download.fetch(download.TOKENIZER)
        download.fetch(download.WEIGHTS)
        return _version()

    async def decide(self, state: Json, questions: dict[str, Question]) -> dict[str, Answer]:
        request = wire.request(state, questions)
        return await self._ask(
            request, lambda scorer: scorer.decide(state, questions), wire.reply, Reason.UNAVAILABLE
        )

    async def write(self, request: Json) -> str:
        text = await self._ask(
            request, lambda scorer: scorer.write(request), lambda text: {"text": text}, Reason.HELPER_ERROR
        )
        if not text:
            raise Ended(Reason.HELPER_ERROR, "local found nothing in the goal to type")
        return text

    async def _ask(
        self, request: Json, work: Callable[["Scorer"], T], reply: Callable[[T], Json], unloaded: Reason
    ) -> T:
        with self.seat.aside():
            try:
                loaded = await self.seat.services.shared("local model", _loaded)
            except BadInput as error:
                raise Ended(unloaded, str(error)) from error
            await loaded.turn.acquire()
        started = time.perf_counter()

        def record(**known: object) -> None:
            seconds = time.perf_counter() - started
            self.seat.record(Call.free(to_json(request), seconds, model_version=loaded.version, **known))

        try:
            result = await asyncio.wrap_future(loaded.thread.submit(work, loaded.scorer))
        except BaseException as error:
            record(error=str(error) or type(error).__name__)
            raise
        finally:
            loaded.turn.release()
        record(reply=to_json(reply(result)))
        return result

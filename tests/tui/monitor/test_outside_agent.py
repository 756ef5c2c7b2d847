"""The steps of an agent whose calls went through the gateway."""

import pytest

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.store.reader import StoreReader
from stepscope.store.search import search
from tui.monitor.driving import monitor
from tui.monitor.recorded import DIFF, Recording


async def test_its_output_its_options_and_its_exit_show(db):
    run = Recording(db, plan=[ev.Planned(task="half", kind="coding", model="mine", setup="plain", repeat=1)])
    half = run.start(0)
    half.begin()
    half.emit(ev.Printed, output=Blob.of("warming up\n"))
    async with monitor(db, (150, 40), attempt_ids=[half.id]) as user:
        await user.sees("PRINTED", "warming up", "Waiting for the model")
        half.call("{}", asked_for="jev-mini")
        shares = {"probabilities": {"edit": 0.73, "stop": 0.27}}
        half.emit(ev.Decided, operation="edit", **shares, target_probabilities={"which_file": {"a.py": 0.61}})
        await user.sees("OPTIONS", "73%", "27%", "WHICH FILE", "61%")
        half.begin()
        half.call("{}")
        half.emit(ev.Decided, operation="bash", target="submit")
        run.add(ev.Changed(attempt_id=half.id, step=1, clock=9, diff=Blob.of(DIFF)))
        half.emit(ev.Ran, tool="bash", command="submit", output=Blob.of(""), answered=False)
        half.emit(ev.Exited, status=0)
        await user.sees("step 1/2")
        await user.does(("l", "step 2/2"))
        await user.sees(
            "$ submit", "no request showed its result", "exited with status 0", "round(sum(items)"
        )
    half.end()
    run.end()
    with StoreReader(db) as store:
        assert search(store, run.id, "warming") == {half.id: [1]}
        first, second = store.view(half.id).steps
    assert first.diff == second.diff and first.seconds == pytest.approx(0.3)

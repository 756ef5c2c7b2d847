import pytest

from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify
from support.logins import HARMLESS, PASSWORD, leaks, login
from support.project import until


def has(watcher, engine, count):
    with StoreReader(watcher.db) as store:
        return until(lambda: store.last_seq(engine.run_id) == count)


@pytest.mark.parametrize("goal", ["Log in", f'Log in with the password "{PASSWORD}"'])
def test_no_password_reaches_a_watcher_also_across_a_resume(engines, watchers, goal):
    engine, events = engines(), login(goal)
    early, own = watchers("early"), watchers("engine")
    early.says("following")
    # The helper's reply waits for the decision, which says whether it is a password.
    reply = next(n for n, event in enumerate(events) if event.type == "called")
    engine.write(events[: reply + 1])
    has(early, engine, 1 + reply)
    engine.write(events[reply + 1 :])
    has(early, engine, 1 + len(events))
    engine.end()
    for watcher in (early, own):
        watcher.says("whole")
        watcher.stop()
    engine.serving.join(30)

    resumed = engines(resume=engine.run_id)
    again = watchers("early")
    again.says("following")
    resumed.end()
    has(again, engine, 4 + len(events))
    assert (early.error, own.error, again.error) == (None, None, None)
    assert leaks(engine.db) and leaks(early.db) == []
    with StoreReader(early.db) as store:
        assert verify(store).damage == []
        assert store.read(store.view(events[0].attempt_id).steps[0].screenshot) == HARMLESS

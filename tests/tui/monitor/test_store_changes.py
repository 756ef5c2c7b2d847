"""Things that happen around the monitor while it is open."""

from textual.events import Key

from stepscope.log import events as ev
from stepscope.store import delete_and_copy
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from tui.monitor.driving import monitor
from tui.monitor.recorded import PLAN, Recording


def finished(db, run_id):
    run = Recording(db, run_id)
    attempt = run.start(0)
    for _ in range(2):
        attempt.click()
    attempt.end()
    run.end()
    return attempt


async def test_a_run_deleted_elsewhere_leads_back_to_the_list(db):
    finished(db, "aaaa0001")
    finished(db, "bbbb0002")
    async with monitor(db, run_id="aaaa0001") as user:
        delete_and_copy.delete(db, "aaaa0001")
        await user.sees("That run has been deleted", "bbbb0002")


async def test_keys_in_one_burst_keep_their_order_around_enter(db):
    attempt = finished(db, "aaaa0001")
    async with monitor(db, attempt_ids=[attempt.id]) as user:
        for key in ["m", *"notes", "backspace", "enter", "l"]:
            user.app.post_message(Key(key, key if len(key) == 1 else None))
        await user.sees("step 2/2")
        with StoreReader(db) as store:
            await user.until(lambda: store.bookmarks("aaaa0001"))
            assert store.bookmarks("aaaa0001") == {(attempt.id, 1): "note"}


def test_a_password_stays_masked_after_an_override_and_in_other_attempts_of_its_task(db):
    run, goal = Recording(db, plan=[PLAN[0]] * 3), "Sign in with s3cr~et*! at /?p=s3cr%7Eet*%21"

    def shown(attempt):
        with StoreReader(db) as store:
            return AttemptTimeline(store, attempt.id).on(None).line(goal)

    overridden, idle, passing = (run.start(position, goal) for position in range(3))
    overridden.click(operation="TYPE_TEXT", text="s3cr~et*!", secret=True)
    run.add(ev.Decided(attempt_id=overridden.id, step=1, operation="BLOCKED", by="person"))
    assert (shown(overridden), shown(idle)) == ("Sign in with •••••••• at /?p=••••••••", goal)

    passing.click(operation="TYPE_TEXT", text="s3cr~et*!", secret=True)
    passing.end()
    assert shown(idle) == shown(overridden)
    run.end()

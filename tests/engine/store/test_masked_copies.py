"""An exported store and a video hold no password, in text or in pictures."""

import pytest

from stepscope.data import Blob
from stepscope.errors import BadInput
from stepscope.log import events as ev
from stepscope.masking.passwords import MASK
from stepscope.store import delete_and_copy
from stepscope.store.masked_log import MaskedLog
from stepscope.store.reader import StoreReader
from stepscope.store.unmasked import Restored
from stepscope.store.verify import verify
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from support.logins import HARMLESS, PASSWORD, leaks, login
from support.stored import attempt, store_run


def test_an_exported_store_is_masked_and_whole(tmp_path, caplog):
    db, copy, events = tmp_path / "own.db", tmp_path / "copy.db", login()
    run_id = store_run(db, [events])
    delete_and_copy.export(db, run_id, copy)
    assert not caplog.records
    assert leaks(db) == ["start", "end", "frame", "screenshot"]
    assert leaks(copy) == []
    with StoreReader(copy) as store:
        assert verify(store).damage == []
        view = store.view(events[0].attempt_id)
        assert store.read(view.steps[0].screenshot) == HARMLESS
        request = view.request(view.steps[1].calls[-1], store.read).decode()
        assert request == f"You typed {MASK}. " + "So on. " * 700 + f"Again {MASK}"
        with pytest.raises(BadInput, match="passwords are masked"):
            Restored(store, run_id).refuse_masked(view.summary.id)


@pytest.mark.parametrize("live", [False, True])
def test_a_credential_in_a_printed_url_is_masked(tmp_path, live):
    events = attempt("task", "m", kind="coding", target="origin https://ada:dummy-pw-77@git.test/repo")
    run_id = store_run(tmp_path / "own.db", [events])
    with StoreReader(tmp_path / "own.db") as store:
        blobs = [
            data for event in MaskedLog(store, run_id, live=live).read() for data in event.blobs.values()
        ]
    assert blobs == [f"origin https://ada:{MASK}@git.test/repo".encode()]


def test_a_video_shows_no_picture_with_a_password(tmp_path):
    events = login(f'Log in with the password "{PASSWORD}"')
    store_run(tmp_path / "own.db", [events])
    with StoreReader(tmp_path / "own.db") as store:
        take, shown = RecordedAttempt(store, events[0].attempt_id), set()
        assert take.step_view().line(take.whole.goal) == f'Log in with the password "{MASK}"'
        for event in events:
            take.wind(event.clock)
            shown.add(take.picture and store.read(take.picture))
    assert shown == {None, HARMLESS}


def test_conversations_side_by_side_are_each_masked_and_whole(tmp_path):
    *events, ended = login()
    starts = [f"{word} {PASSWORD}. " + "So on. " * 700 for word in ("One", "Another")]
    for number, (conversation, more) in enumerate([(1, ""), (2, ""), (1, PASSWORD), (2, "Bye")], 4):
        start = starts[conversation - 1]
        sent = {"attempt_id": ended.attempt_id, "step": 2, "role": "player", "model": "m", "number": number}
        sent |= {"conversation": conversation, "request": Blob.of(more or start)}
        sent["continues"] = len(start) if more else 0
        events += ev.Requested(**sent), ev.Called(**sent, seconds=0.1, cost_usd=0)
    run_id = store_run(tmp_path / "own.db", [[*events, ended]])
    delete_and_copy.export(tmp_path / "own.db", run_id, tmp_path / "copy.db")
    assert leaks(tmp_path / "copy.db") == []
    with StoreReader(tmp_path / "copy.db") as store:
        view = store.view(ended.attempt_id)
        requests = [view.request(call, store.read).decode() for call in view.steps[1].calls[-2:]]
    assert requests == [
        (starts[0] + PASSWORD).replace(PASSWORD, MASK),
        starts[1].replace(PASSWORD, MASK) + "Bye",
    ]

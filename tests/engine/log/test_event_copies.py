"""An attempt's event is copied by a shortcut, which must give what pydantic's own copy gives."""

from copy import copy

import pytest
from pydantic import BaseModel, PrivateAttr

from stepscope.log import events as ev


class WithPrivateState(ev.CustomEvent):
    type = "with_private_state"
    _seen: int = PrivateAttr(3)


@pytest.mark.parametrize("event", [ev.Decided(operation="CLICK"), WithPrivateState()])
def test_a_copy_is_as_pydantics_and_leaves_the_event_as_it_was(event):
    before = BaseModel.__copy__(event).__getstate__()
    assert copy(event).__getstate__() == before
    stamped = event.model_copy(update={"step": 2})
    assert stamped.step == 2 and stamped.model_fields_set == event.model_fields_set | {"step"}
    assert event.__getstate__() == before

from stepscope.log import events as ev
from stepscope.store.reader import StoreReader
from support.stored import attempt, store_run


def test_what_an_outside_agent_typed_is_masked_in_other_attempts_too(project):
    typing, beside, later, unrelated = (attempt(task, "m") for task in ("a", "b", "a", "c"))
    here = typing[1].model_dump(include={"attempt_id", "step", "clock"})
    for text, secret in (("tr0ub4dor-88", True), ("in plain sight", False)):
        typing.insert(2, ev.Interacted(**here, operation="TYPE_TEXT", target="Box", text=text, secret=secret))
    store_run(project.db, [typing, beside])
    store_run(project.db, [later, unrelated])
    with StoreReader(project.db) as store:
        masked = [store.passwords(store.view(each[0].attempt_id)) for each in (beside, later, unrelated)]
    assert masked == [{"tr0ub4dor-88"}, {"tr0ub4dor-88"}, set()]

"""Finds the steps of a run that mention some text."""

from stepscope.store.reader import StoreReader

_SQL = """
    WITH texts (attempt_id, step, text) AS (
        SELECT attempt_id, n, printf('%s %s %s %s %s', operation, target, text,
            (SELECT CAST(data AS TEXT) FROM blobs WHERE sha256 = diff),
            (SELECT group_concat(atom, ' ') FROM blobs, json_tree(CAST(data AS TEXT))
             WHERE sha256 = page AND key IN ('url', 'title', 'text', 'label', 'value')))
        FROM steps WHERE attempt_id IN (SELECT id FROM attempts WHERE run_id = :run)
        UNION ALL
        SELECT attempt_id, json_extract(e.data, '$.step'), printf('%s %s %s %s %s',
            json_extract(e.data, '$.reason'), json_extract(e.data, '$.said'), json_extract(e.data, '$.error'),
            json_extract(e.data, CASE type WHEN 'told' THEN '$.text' ELSE '$.command' END),
            (SELECT group_concat(CAST(b.data AS TEXT), ' ') FROM blobs b WHERE sha256 IN (
                json_extract(e.data, '$.output'), json_extract(e.data, '$.reasoning'),
                json_extract(e.data, CASE type WHEN 'posed' THEN '$.text' ELSE '$.arguments' END))))
        FROM events e WHERE run_id = :run AND json_extract(e.data, '$.step') > 0
            AND type IN ('ran', 'examined', 'judged', 'called', 'posed', 'told', 'printed')
    )
    SELECT DISTINCT attempt_id, step FROM texts WHERE instr(folded(text), :wanted) ORDER BY attempt_id, step
"""


def search(store: StoreReader, run_id: str, wanted: str) -> dict[str, list[int]]:
    """Return step numbers by attempt. It looks in decisions, pages, items, output, diffs, verdicts and
    traces.
    """
    store.db.create_function("folded", 1, str.casefold, deterministic=True)
    found: dict[str, list[int]] = {}
    for attempt_id, step in store.db.execute(_SQL, {"run": run_id, "wanted": wanted.casefold()}):
        found.setdefault(attempt_id, []).append(step)
    return found

#!/bin/sh
# Makes the first data of Django, Trac and Datasette in BUILD/seeds. Usage: make_seeds.sh BUILD
set -eu
here=$(dirname "$0") build=$1
rm -rf "$build/seeds"
mkdir -p "$build/seeds/django" "$build/seeds/datasette"

STATE="$build/seeds/django" DJANGO_SETTINGS_MODULE=settings "$build/venvs/apps/bin/python" -B "$here/shop/seed.py"

export PYTHONWARNINGS=ignore
sql() {
    "$build/venvs/apps/bin/python" -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())' "$1"
}
"$build/venvs/trac/bin/trac-admin" "$build/seeds/trac" initenv Workshop sqlite:db/trac.db > /dev/null
"$build/venvs/trac/bin/trac-admin" "$build/seeds/trac" permission add anonymous TICKET_CREATE TICKET_MODIFY WIKI_CREATE
sql "$build/seeds/trac/db/trac.db" <<'END'
INSERT INTO ticket (summary, type, status, priority, component, reporter, description, time, changetime)
SELECT column1, 'defect', 'new', 'major', 'component1', 'anonymous', '', 1700000000000000, 1700000000000000
FROM (VALUES ('The lathe hums'), ('The saw is blunt'), ('The door sticks'), ('The lamp flickers'));
END

sql "$build/seeds/datasette/trees.db" <<'END'
CREATE TABLE trees (id INTEGER PRIMARY KEY, species TEXT, park TEXT, height INTEGER);
WITH RECURSIVE counted(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM counted WHERE n < 240)
INSERT INTO trees SELECT
    n,
    CASE n * n % 7 WHEN 0 THEN 'yew' WHEN 1 THEN 'oak' WHEN 2 THEN 'elm' ELSE 'ash' END,
    CASE n % 3 WHEN 0 THEN 'North' WHEN 1 THEN 'Riverside' ELSE 'Abbey' END,
    4 + n * 37 % 29
FROM counted;
END

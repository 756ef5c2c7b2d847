"""`[defaults]`, and tasks from the rows of a file."""

import pytest

import stepscope
from stepscope.suite.load import load, reload
from stepscope.suite.source import Source

PAGE = {"kind": "browser", "url": "http://localhost/"}
CLOSE = PAGE | {"each": "o.csv", "id": "close-{order}", "goal": "Close {order} of {name}."}
ROWS = [{"order": "007", "name": "Zoë, Ltd"}, {"order": "8", "name": 'the "Ox"'}]


def loaded(project, *tasks, **tables):
    return load(Source("s", {"name": "s", "tasks": list(tasks), **tables}, project.folder))


def test_a_default_reaches_the_tasks_whose_kind_has_its_key(project):
    defaults = PAGE | {
        "limits": {"actions": 3, "turns": 4},
        "test": "true",
        "ignore": ["nav"],
        "pass_score": 1,
    }
    page, bare, code = loaded(
        project,
        {"id": "page", "goal": "Go.", "limits": {"turns": 5}},
        {"id": "bare", "goal": "Go.", "url": "http://localhost/x", "ignore": False},
        {"id": "code", "kind": "coding", "repo": ".", "request": "Do."},
        defaults=defaults,
        limits={"actions": 9, "decisions": 8},
    ).tasks
    assert (page.limits.actions, page.limits.turns, page.limits.decisions, page.ignore) == (3, 5, 8, ["nav"])
    assert (bare.url, bare.ignore, code.test) == ("http://localhost/x", [], "true")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("o.csv", 'order,name\n007,"Zoë, Ltd"\n8,"the ""Ox"""\n'.encode()),
        (
            "o.csv",
            'sep=;\r\nOrders;;\r\n\r\n Order ;NAME;\r\n007;Zoë, Ltd;\r\n;;\r\n8;"the ""Ox""";'.encode(
                "cp1252"
            ),
        ),
        ("o.txt", 'name\torder\nZoë, Ltd\t007\nthe "Ox"\t8\n'.encode("utf-16")),
        (
            "o.jsonl",
            '\ufeff{"order": "007", "name": "Zoë, Ltd"}\n\n{"name": "the \\"Ox\\"", "order": 8}'.encode(),
        ),
    ],
)
def test_each_way_to_save_a_table_gives_the_same_tasks(project, name, data):
    (project.folder / name).write_bytes(data)
    suite = loaded(project, CLOSE | {"each": name})
    assert [(task.id, task.goal, task.row) for task in suite.tasks] == [
        ("close-007", "Close 007 of Zoë, Ltd.", ROWS[0]),
        ("close-8", 'Close 8 of the "Ox".', ROWS[1]),
    ]
    assert project.folder / name in suite.private
    (project.folder / name).unlink()
    assert reload(suite.model_dump(mode="json", exclude_none=True), "run").tasks == suite.tasks


def test_a_number_stays_as_it_is_written(project):
    project.write("o.csv", "price\n12,50\n")
    project.write("o.jsonl", '{"price": 12.50, "tags": [1, "a"], "paid": true}')
    task = PAGE | {"id": "{price}", "goal": "Pay."}
    comma, point = loaded(project, task | {"each": "o.csv"}, task | {"each": "o.jsonl"}).tasks
    assert (comma.id, point.row) == ("12,50", {"price": "12.50", "tags": '[1,"a"]', "paid": "true"})


def test_only_columns_are_filled_in_and_only_once(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("o.csv", "order,name,password,state\n1,{order} & co,x,y\n")
    goal = "{name} pays ${order} with {{password}}, ${STATE} and {style}."
    task = CLOSE | {"goal": goal, "url": "http://localhost/{order}?q={name}"}
    (filled,) = loaded(project, task).tasks
    assert filled.goal == "{order} & co pays $1 with {{password}}, ${STATE} and {style}."
    assert filled.url == "http://localhost/1?q=%7Border%7D%20%26%20co"
    warnings = stepscope.run({"tasks": [task]}, dry_run=True).warnings
    assert warnings == ["o.csv has no column 'style', so {style} stays as it is written"]


def test_rows_make_tasks_of_every_kind(project):
    project.write("o.csv", "name\nit's\n")
    project.write("it's.csv", "text,label\na,x\nb,y\n")
    code, art, sort = loaded(
        project,
        {"id": "c", "kind": "coding", "repo": ".", "request": "{name}", "test": "ls {name} ${name}"},
        {"id": "a", "kind": "artifact", "prompt": "{name}", "features": {"f": ["{name}"]}, "pass_score": 1},
        {"id": "s", "kind": "classify", "items": "{name}.csv", "question": "?", "options": ["x", "y"]},
        defaults={"each": "o.csv"},
    ).tasks
    assert (code.request, code.test) == ("it's", "ls 'it'\\''s' ${name}")
    assert (art.features, sort.items.name) == ({"f": ["it's"]}, "it's.csv")


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("order,name\n1,a\n2\n", {}, r"tasks\[1\].each: o.csv: row 3: has no value in the column 'name'"),
        ('{"order": 1, "name": "a"}\n{"order": 2}', {"each": "o.jsonl"}, "o.jsonl: row 2: has no value in"),
        (
            "number,name\n1,a\n",
            {},
            "o.csv: row 1: has no column 'order', which id names; it has: name, number",
        ),
        ("order,names\n1,a\n", {}, "o.csv: row 1: has no column 'name', which goal names"),
        ("order,name\n1,a\n", {"expect": {"text": "{total}"}}, "no column 'total', which expect.text names"),
        ("order,name,name\n1,a,b\n", {}, "o.csv: row 1: has two columns called name"),
        ("order,name\n1,a,b\n", {}, "o.csv: row 2: has more cells than the header"),
        ("order,name\n", {}, "o.csv: has no rows"),
        ("", {"each": "o.xlsx"}, "o.xlsx: is a workbook"),
        ('[{"order": 1}]', {"each": "o.json"}, "o.json: looks like JSON"),
        ("order,name\n1,a\n\n1,b\n", {}, r"tasks\[1\].id: o.csv: row 4: 'close-1' is used twice; name col"),
        ("order,name\n1,a\n2,\n", {"goal": "{name}"}, r"tasks\[1\].goal: o.csv: row 3: must not be empty"),
        ("order,name\n1,{{pin}}\n", {}, "o.csv: row 2: names the secret 'pin'"),
        ("order,name\n1,os:abort\n", {"graders": "{name}"}, "graders names code"),
        ("order,name\n1,a()\n", {"episode": {"start": "{name}", "result": "1"}}, "would run {name} as code"),
    ],
)
def test_a_bad_table_names_the_file_and_the_row(project, text, keys, message):
    project.write(keys.get("each", "o.csv"), text)
    with pytest.raises(stepscope.BadInput, match=message):
        loaded(project, PAGE | {"id": "first", "goal": "Go."}, CLOSE | keys, secrets={"pin": {"env": "PIN"}})


@pytest.mark.parametrize(
    ("defaults", "message"),
    [
        ({"limit": {}}, "^s: defaults.limit: unknown key 'limit'; did you mean 'limits'"),
        ({"limits": {"actions": 0}}, "^s: defaults.limits.actions: must be greater than 0"),
        ({"each": "gone.csv"}, "^s: defaults.each: gone.csv: No such file"),
        (3, "^s: defaults: must be a table"),
    ],
)
def test_a_bad_default_is_named_as_one(project, defaults, message):
    with pytest.raises(stepscope.BadInput, match=message):
        loaded(project, PAGE | {"id": "t", "goal": "Go."}, defaults=defaults)

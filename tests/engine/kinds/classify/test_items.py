import csv
import io
import json

import pytest

from stepscope.errors import BadInput
from stepscope.kinds.classify import items
from stepscope.kinds.classify.items import Item
from stepscope.suite.load import load
from stepscope.suite.source import Source

CLEAN = (Item('Fire; "now", café', "high", "a"), Item("Two\nlines", "low"))


def read(tmp_path, content, name="items.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return items.read(path, ["low", "high"])


@pytest.mark.parametrize(
    "content",
    [
        'text,label,group\n"Fire; ""now"", café",high,a\n"Two\nlines",low,\n',
        '\ufeffText;LABEL; Group \r\n;;\r\n"Fire; ""now"", café";high;a\r\n\r\n"Two\r\nlines";low\r\n;;\r\n',
        "sep=;\nAdvisories, 2026\n\nid;group;label;text;\n"
        '1;a; High ;"Fire; ""now"", café";\n2;;low;"Two\nlines";',
        'text\tlabel\tgroup\rFire; "now", café\thigh\ta\r"Two\rlines"\tlow\r',
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(tmp_path, content):
    assert read(tmp_path, content) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["café", "“Hi” – €5™ ½", "¿Qué pasó?", "ÉTÉ à 25°C", "¡¡¡¡Sí!!!!"])
def test_each_encoding_that_excel_and_powershell_write_gives_the_same_text(tmp_path, encoding, text):
    assert read(tmp_path, f"text,label\r\n{text},low\r\n".encode(encoding)) == (Item(text, "low"),)


def test_odd_text_in_utf_8_is_never_taken_for_another_encoding(tmp_path):
    text = "Ã© â€™ ΑaБb中ا Ñ×"
    assert read(tmp_path, f"text,label\n{text},low") == (Item(text, "low"),)


@pytest.mark.parametrize("columns", [("text", "label"), ("label", "text"), ("id", "text", "label", "note")])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Never again, she said', "fine", 'The screen is 15"', "four"],
        ['"Great" is too much', "fine"],
        ['"Never closed', "fine"],
        ['"All in quotes"', 'a 15" screen', 'an empty "" string'],
    ],
)
def test_in_plain_tsv_a_quote_is_text(tmp_path, columns, texts):
    rows = [{"id": "7", "text": text, "label": "low", "note": "n"} for text in texts]
    lines = ["\t".join(columns), *("\t".join(row[column] for column in columns) for row in rows)]
    assert read(tmp_path, "\n".join(lines), "items.tsv") == tuple(Item(text, "low") for text in texts)


def test_quotes_in_two_cells_of_one_plain_row_do_not_join_them(tmp_path):
    assert read(tmp_path, 'text\tlabel\tsize\n"Never\tlow\t15"\n') == (Item('"Never', "low"),)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("columns", [("text", "label"), ("label", "text", "note")])
@pytest.mark.parametrize("text", ['"Great" is 15"', "two\nlines", "a\tb", "if a:\n\tb\n\tc", '"'])
def test_a_spreadsheets_tsv_is_unquoted(tmp_path, quoting, columns, text):
    written = io.StringIO()
    writer = csv.DictWriter(written, columns, delimiter="\t", quoting=quoting)
    writer.writeheader()
    writer.writerows([{"text": text, "label": "low"}, {"text": "b", "label": "high"}])
    assert read(tmp_path, written.getvalue(), "items.tsv") == (Item(text, "low"), Item("b", "high"))


def test_json_lines_take_other_columns_and_long_texts(tmp_path):
    page = "word\u2028 " * 50_000 + "end"
    rows = [
        {"Text": page, "label": "low", "group": 7, "extra": [1]},
        {"text": "b", "label": "high", "group": None},
    ]
    content = "\ufeff" + "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    assert read(tmp_path, content, "items.jsonl") == (Item(page, "low", "7"), Item("b", "high"))
    assert read(tmp_path, f"text,label\n{page},low") == (Item(page, "low"),)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text,label\na,low\n\nb,hihg\n", "row 4: unknown label 'hihg'; did you mean 'high'"),
        ("a.csv", ";;\r\n\r\n" * 15 + "text;label\na;hihg", "row 32: unknown label"),
        ("a.csv", "text,label\na,\n", "row 2: has no label"),
        ("a.csv", "text,label\n ,low\n", "row 2: has no text"),
        ("a.csv", "label,text\nlow,a, and more\n", "row 2: has more cells than the header"),
        ("a.csv", 'label,text\nlow,a\nlow,"open\nhigh,b\n', "row 3: its quotes do not pair up"),
        ("a.csv", "text,label,Label\na,low,high\n", "two columns called label"),
        ("a.csv", "words,class\na,low\n", "needs a header with the columns text and label"),
        ("a.csv", "text,label\n", "has no items"),
        ("a.csv", "text,label\nПривет,low".encode("cp1251"), "save it as UTF-8"),
        ("a.csv", "text,label\ncafé,low".encode("mac_roman"), "save it as UTF-8"),
        ("a.csv", "text,label\n你好世界,low".encode("gbk"), "save it as UTF-8"),
        ("a.csv", "text,label\nこんにちは,low".encode("shift_jis"), "save it as UTF-8"),
        ("a.csv", "text,label\ncafé,low\n".encode() + b"\xe9,high", "save it as UTF-8"),
        ("a.csv", "text,label\ncafé,low".encode("utf-16")[:-1], "save it as UTF-8"),
        ("a.tsv", 'text\tlabel\n"a\tlow\nb\thihg\n15"\tlow\n', "row 3: unknown label 'hihg'"),
        ("a.jsonl", '{"text": "a", "label": "low"}\n{"text": "b", "label": 3}', "row 2: unknown label '3'"),
        ("a.jsonl", '[{"text": "a", "label": "low"}]', "row 1: is not a JSON object"),
        ("a.jsonl", '{"text": ["a"], "label": "low"}', "row 1: text must be text"),
    ],
)
def test_a_bad_file_names_its_row(tmp_path, name, content, cause):
    with pytest.raises(BadInput, match=f"{name}: .*{cause}"):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"options": ["low", "mid"]}, r"tasks\[0\].items: .*row 3: unknown label 'high'"),
        ({"options": ["low"]}, "options: must have from 2"),
        ({"train": "items.csv"}, "train: .* not among the items"),
        ({"pass_score": 101}, "pass_score"),
    ],
)
def test_a_bad_task_is_refused_when_the_suite_is_read(tmp_path, keys, cause):
    read(tmp_path, "text,label\na,low\nb,high\n")
    task = {"id": "t", "kind": "classify", "items": "items.csv", "question": "?", "options": ["low", "high"]}
    with pytest.raises(BadInput, match=cause):
        load(Source("suite", {"name": "s", "tasks": [task | keys]}, tmp_path))


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_called_empty(tmp_path, content):
    with pytest.raises(BadInput, match="has no items"):
        read(tmp_path, content)


def test_a_label_matches_however_its_accent_is_encoded(tmp_path):
    (tmp_path / "items.csv").write_bytes("text,label\none,e\u0301leve\u0301\n".encode())
    assert items.read(tmp_path / "items.csv", ["\xe9lev\xe9", "bas"]) == (Item("one", "\xe9lev\xe9"),)

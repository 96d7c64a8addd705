import csv
import gzip
import io
import json
import sys
from pathlib import Path
from unittest.mock import patch

import datasets
import openpyxl
import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from modeling_mil import read_bags
from modeling_mil.data import limits
from modeling_mil.data.rows import RowReader
from modeling_mil.errors import InputError

ROWS = [
    ["id", "Thread ID", "User_ID", "Body", "Reported"],
    ["m1", "007", "u1", 'café; "so" good', "no"],
    ["m2", "1e3", "u2", "NA", "YES"],
    ["m3", "007", "u2", "two\nlines", "no"],
    ["m4", "1e3", "u1", "", ""],
]
BAGS = [
    {
        "id": "007",
        "texts": ['café; "so" good', "two\nlines"],
        "instance_ids": ["m1", "m3"],
        "instance_authors": ["u1", "u2"],
        "label": 0,
    },
    {
        "id": "1e3",
        "texts": ["NA", ""],
        "instance_ids": ["m2", "m4"],
        "instance_authors": ["u2", "u1"],
        "label": 1,
    },
]


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def write(name, content, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return name


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def parquet(rows):
    pandas.DataFrame(records(rows)).to_parquet("a.parquet")
    return "a.parquet"


EXACT_SOURCES = {
    "csv": lambda rows: write("a.csv", table(rows)),
    "bom": lambda rows: write("a.csv", table(rows), "utf-8-sig"),
    "utf-16 txt": lambda rows: write("a.txt", table(rows, "\t"), "utf-16"),
    "semicolons": lambda rows: write("a.csv", table(rows, ";")),
    "sep line": lambda rows: write("a.csv", "sep=|\r\n" + table(rows, "|")),
    "titles": lambda rows: write("a.csv", table([["Messages"], [], ["Exported", "today"], *rows, ["", ""]])),
    "gzip": lambda rows: write("a.tsv.gz", gzip.compress(table(rows, "\t").encode())),
    "json": lambda rows: write("a.json", json.dumps(records(rows), indent=1)),
    "wrapped json": lambda rows: write("a.json", json.dumps({"data": records(rows)})),
    "jsonl": lambda rows: write(
        "a.jsonl", "\n".join(json.dumps(r, ensure_ascii=False) for r in records(rows))
    ),
    "parquet": parquet,
    "Dataset": lambda rows: datasets.Dataset.from_list(records(rows)),
    "DataFrame": lambda rows: pandas.DataFrame(records(rows)),
}
SOURCES = EXACT_SOURCES | {
    "cp1252": lambda rows: write("a.csv", table(rows), "cp1252"),
    "spaces after commas": lambda rows: write(
        "a.csv", "\n".join(", ".join(table([[cell]]).strip() for cell in row) for row in rows)
    ),
    "an array as jsonl": lambda rows: write("a.jsonl", json.dumps(records(rows))),
    "jsonl with CR": lambda rows: write("a.json", "\r".join(map(json.dumps, records(rows)))),
    "xlsx": workbook,
    "folder": lambda rows: (
        Path([write(f"d/{n}.csv", table([rows[0], row])) for n, row in enumerate(rows[1:])][0]).parent
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_format_gives_the_same_bags(source):
    assert read_bags(SOURCES[source](ROWS)) == BAGS


@pytest.mark.parametrize("source", EXACT_SOURCES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.lists(st.text() | st.text(',;\t|"\r\n []\\'), min_size=1, max_size=4))
def test_any_text_comes_back_as_typed(source, texts):
    rows = [["thread_id", "text"], *(["t", text] for text in texts)]
    assert read_bags(EXACT_SOURCES[source](rows)) == [{"id": "t", "texts": texts}]


@pytest.mark.parametrize("source", ["csv", "jsonl", "parquet", "gzip"])
def test_standard_input(source, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(SOURCES[source](ROWS)).read_bytes()), "utf-8")
    )
    assert read_bags("-") == BAGS


def test_nested_json_and_numbers_as_typed():
    write(
        "a.jsonl",
        '{"id": 1.10, "label": true, '
        '"messages": [{"id": 5, "text": "hi", "label": 0, "author": {"name": "u"}}]}',
    )
    expected = {"id": "1.10", "texts": ["hi"], "label": 1, "instance_labels": [0], "instance_ids": ["5"]}
    assert read_bags("a.jsonl", author_column="messages.author.name") == [
        expected | {"instance_authors": ["u"]}
    ]


def test_a_key_that_first_comes_late_is_not_lost():
    bags = read_bags(
        [
            {"texts": ["a"], "instance_labels": None},
            {"id": "x", "texts": ["b"], "label": 1, "instance_labels": [1]},
        ]
    )
    assert bags == [
        {"id": "0", "texts": ["a"]},
        {"id": "x", "texts": ["b"], "label": 1, "instance_labels": [1]},
    ]


def test_a_list_in_a_cell():
    assert read_bags(write("a.csv", table([["id", "texts"], ["t", '["a", "b"]']]))) == [
        {"id": "t", "texts": ["a", "b"]}
    ]


def test_a_file_per_bag():
    write("d/one.txt", "hi, you\r\n\r\nnice shot\r\n")
    write("d/two.csv", "text\nyou clown\nwell\n")
    assert read_bags("d") == [
        {"id": "one", "texts": ["hi, you", "nice shot"]},
        {"id": "two", "texts": ["you clown", "well"]},
    ]


def test_documents_split_into_sentences_with_offsets():
    [bag] = read_bags([{"id": "d", "text": "Nice shot, e.g. that one.  You clown!"}], split_sentences=True)
    assert bag == {
        "id": "d",
        "texts": ["Nice shot, e.g. that one.", "You clown!"],
        "instance_starts": [0, 27],
        "instance_ends": [25, 37],
    }


def test_a_tsv_without_quoting():
    assert read_bags(write("a.tsv", 'thread\ttext\nt\t"hi" he said\nt\t"open\n'))[0]["texts"] == [
        '"hi" he said',
        '"open',
    ]


def test_labels_from_elsewhere(caplog):
    file = write("a.csv", table(row[:4] for row in ROWS))
    assert [
        bag["label"] for bag in read_bags(file, positive_ids=write("ids.txt", "thread_id\r\n1e3 \r\n"))
    ] == [0, 1]
    assert "1 of the 1 ids in ids.txt matched" in caplog.text
    labels = write("labels.csv", "id,verdict\n007,Abuse\n1e3,fine\n")
    assert [
        bag["label"]
        for bag in read_bags(file, labels_file=labels, label_column="verdict", positive_label="abuse")
    ] == [1, 0]
    with pytest.raises(InputError, match=r"0 of the 2 ids.*'7', '1000'.*'007', '1e3'"):
        read_bags(file, positive_ids=write("ids.txt", "7\n1000\n"))


def test_texts_and_authors_can_be_left_out(caplog):
    bags = read_bags(write("a.csv", table(ROWS)), exclude_text=["lines"], exclude_author=["u1"])
    assert [(bag["id"], bag["texts"]) for bag in bags] == [("1e3", ["NA"])]
    assert "1 for 'lines', 2 for 'u1'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("thread_id,link_id,text\na,b,hi\n", "both 'thread_id' and 'link_id'.*--bag_column"),
        ("id,ticket,text\n1,a,hi\n", r"\['ticket'\].*--bag_column"),
        ("thread_id,words\na,hi\n", "--text_column"),
        (
            "thread_id,text,label\na,hi,1\nb,hi,0\na,ho,0\n",
            "offensive at a.csv, line 2, and clear at a.csv, line 4",
        ),
        ("thread_id,text,label\na,hi,maybe\n", "line 2: unknown label 'maybe'.*--positive_label"),
        ('thread_id,text\na,"x\ny"\na,hi, you\n', "line 4: more cells"),
        ('thread_id,text\na,"never closed\nb,hi\n', "line 2.*quotes"),
        ("thread_id,text\n,hi\n", "line 2: 'thread_id' is empty"),
        ("thread_id,text\na,café\n".encode() + b"a,caf\xe9\n", "line 3: bytes that are not utf-8"),
        (gzip.compress(b"thread_id,text\na,hi\n", mtime=0)[:-6], "can't be read"),
    ],
)
def test_mistakes_name_the_row_and_the_cure(content, message):
    with pytest.raises(InputError, match=message):
        read_bags(write("a.csv", content))


@pytest.mark.parametrize("limit", ["MESSAGE_CHARACTERS", "BAG_MESSAGES", "LINE_CHARACTERS"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="over 2 "):
        read_bags(write("a.jsonl", '{"texts": ["one", "two", "three"]}'))


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    file = workbook(ROWS)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"pip install 'modeling-mil\[xlsx\]'"):
        read_bags(file)


CELLS = st.sampled_from(["a", "b", "", " ", None, 7, "1.5E+17", ["x"], "several words in a row"])
MESSAGES = st.fixed_dictionaries(
    {"text": st.sampled_from(["hi", "", "\ud83d", "yo"]) | CELLS},
    optional=dict.fromkeys(["author", "time", "message_id", "note", "instance_starts"], CELLS),
)


@given(messages=st.lists(MESSAGES, max_size=6), threads=st.none() | st.permutations([*"aabbc", 7, ""]))
def test_reading_by_columns_gives_what_reading_by_rows_does(messages, threads):
    records = [{"text": "first", "author": "me"}, *messages]
    if threads:
        records = [record | {"thread_id": thread} for record, thread in zip(records, threads, strict=False)]

    def bags_or_error():
        try:
            return read_bags(records)
        except InputError as error:
            return type(error)

    by_columns = bags_or_error()
    with patch.object(RowReader, "_are_plain_messages", return_value=False):
        assert by_columns == bags_or_error()

"""Ordinary tables and records that are easy to misread."""

import gzip
import json
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from modeling_mil import read_bags
from modeling_mil.data import rows
from modeling_mil.errors import InputError
from tests.data.test_reading import workbook, write

TWO = {"t1": ["hi", "you fool"], "t2": ["bye"]}
THREADS = "thread_id,text\nt1,hi\nt1,you fool\nt2,bye\n"
REPLYING = {"text": "hi", "replies": [{"text": "you fool", "replies": []}]}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def hive():
    for thread, texts in TWO.items():
        for number, text in enumerate(texts):
            Path(f"hive/thread_id={thread}").mkdir(parents=True, exist_ok=True)
            pq.write_table(pa.table({"text": [text]}), f"hive/thread_id={thread}/{number}.parquet")
    return "hive"


def far_future():
    times = pa.array([0, 0, 10**17], pa.timestamp("ms"))
    pq.write_table(
        pa.table({"thread": ["t1", "t1", "t2"], "text": ["hi", "you fool", "bye"], "time": times}),
        "a.parquet",
    )
    return "a.parquet"


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (
            lambda: write("a.tsv", 'thread\ttext\nt1\t"hi\nt1\tho\nt2\t5"\n'),
            {"t1": ['"hi', "ho"], "t2": ['5"']},
        ),
        (lambda: write("a.csv", "thread,text\nt1,hi\rthere\nt2,bye\n"), {"t1": ["hi\rthere"], "t2": ["bye"]}),
        (lambda: write("a.csv", THREADS.replace("\n", "\r")), TWO),
        (lambda: write("a.csv", "\ufeff" + THREADS.replace("t2", "\ufeffthread_id,text\nt2")), TWO),
        (
            lambda: write(
                "a.jsonl",
                "".join("\ufeff" + lines({"id": key, "texts": value}) for key, value in TWO.items()),
            ),
            TWO,
        ),
        (
            lambda: write("a.jsonl", lines({"id": "t1", "messages": [REPLYING, {"text": "so"}]})),
            {"t1": ["hi", "you fool", "so"]},
        ),
        (
            lambda: write(
                "a.jsonl", lines({"id": "t1"} | REPLYING, {"id": "t2", "text": "bye", "replies": []})
            ),
            TWO,
        ),
        (lambda: workbook([["thread", "text"], ["t1", "=) hi"]]), {"t1": ["=) hi"]}),
        (
            lambda: write("a.csv", "thread,kind,from,body\nt1,post,bo,hi\nt2,message,user,text\n"),
            {"t1": ["hi"], "t2": ["text"]},
        ),
        (lambda: write("a.csv", ",text\n0,hi\n1,message\n"), {"0": ["hi"], "1": ["message"]}),
        (lambda: write("a.json", json.dumps({key: {"texts": value} for key, value in TWO.items()})), TWO),
        (
            lambda: write(
                "a.jsonl", lines(*({"_id": {"$oid": key}, "texts": value} for key, value in TWO.items()))
            ),
            TWO,
        ),
        (
            lambda: write("a.jsonl", lines({"thread_id": {"$numberLong": "5"}, "text": float("nan")})),
            {"5": [""]},
        ),
        (lambda: write("a.csv", THREADS + " " * 2_000_000 + "\nt3,café\n", "cp1252"), TWO | {"t3": ["café"]}),
        (hive, TWO),
        (far_future, TWO),
    ],
)
def test_every_message_is_where_it_belongs(make, expected):
    assert {bag["id"]: bag["texts"] for bag in read_bags(make())} == expected


@pytest.mark.parametrize(
    ("table", "options", "labels"),
    [
        ("t1,1.0\nt2,0\nt3,1", {"positive_label": "1"}, [1, 0, 1]),
        ("t1,0.8\nt2,0.1\nt3,1.0", {"label_threshold": 0.5}, [1, 0, 1]),
        ("12,\n007,\n7,", {"labels_file": "id,label\n12.0,1\n7.0,0\n"}, [1, None, 0]),
        ("content,\ngames,\nmusic,", {"positive_ids": "content\ngames\n"}, [1, 1, 0]),
    ],
)
def test_labels_and_ids_as_tools_write_them(table, options, labels):
    file = write("a.csv", "text,thread_id,label\n" + "".join(f"hi,{line}\n" for line in table.splitlines()))
    options = {
        key: write("second.csv", value) if "\n" in str(value) else value for key, value in options.items()
    }
    assert [bag["label"] for bag in read_bags(file, **options)] == labels


def test_messages_may_have_0_and_1_where_conversations_have_words():
    file = write("a.csv", "thread,text,label,message_label\nt,hi,bad,0\nt,you fool,bad,1\n")
    assert read_bags(file, positive_label="bad")[0]["instance_labels"] == [0, 1]
    assert "instance_labels" not in read_bags(file, positive_label="bad", instance_label_column="none")[0]


def test_class_names_are_never_inverted():
    def both(names):
        data = datasets.Dataset.from_dict({"text": ["a", "b"], "label": [0, 1]})
        data = data.cast_column("label", datasets.ClassLabel(names=names))
        data.to_parquet("a.parquet")
        return data, "a.parquet"

    for source in both(["offensive", "ok"]):
        assert [bag["label"] for bag in read_bags(source, positive_label="offensive")] == [1, 0]
        with pytest.raises(InputError, match="--positive_label"):
            read_bags(source)
    assert [[bag["label"] for bag in read_bags(source)] for source in both(["ok", "offensive"])] == [
        [0, 1]
    ] * 2


def test_a_new_key_on_every_row_chooses_no_columns_anew(monkeypatch):
    calls = []
    choose = rows.choose_columns
    monkeypatch.setattr(rows, "choose_columns", lambda *arguments: calls.append(1) or choose(*arguments))
    assert (
        len(read_bags([{"thread": "t", "text": "hi", "likes": {f"u{n}": 1}} for n in range(50)])[0]["texts"])
        == 50
    )
    assert len(calls) == 1


def test_negative_ids_stay_numbers_in_a_csv(mil, model_dir):
    mil("predict", write("a.csv", "chat_id,text\n-1001,-1+1\n"), "--model", model_dir, "--output", "out.csv")
    cells = Path("out.csv").read_text(encoding="utf-8").splitlines()[1].split(",")
    assert (cells[0], cells[3]) == ("-1001", "'-1+1")


def cut_workbook():
    return write("cut.xlsx", Path(workbook([["text"], ["hi"]])).read_bytes()[:-40])


def bad_parquet():
    pq.write_table(pa.table({"text": pa.array([b"\xff"]).view(pa.string())}), "a.parquet")
    return "a.parquet"


@pytest.mark.parametrize(
    ("make", "flag", "words"),
    [
        (
            lambda: workbook([["thread", "text"], [1.234567890123457e18, "hi"]]),
            None,
            "Store the column as text",
        ),
        (lambda: write("a.csv", "thread,text\n1.23457E+18,hi\n"), None, "Store the column as text"),
        (
            lambda: write(
                "a.jsonl", lines({"thread_id": 1, "text": "a"}, {"thread_id": float("nan"), "text": "b"})
            ),
            None,
            "is empty",
        ),
        (lambda: write("a.csv", "thread,text,label\nt,hi,0.8\n"), None, "--label_threshold"),
        (lambda: write("a.json", "[" * 5000), None, "levels deep"),
        (lambda: write("a.csv", f"id,texts\nt,{'[' * 5000}]\n"), None, "not a JSON list"),
        (
            lambda: write("a.jsonl", lines({"texts": ["a", "b"], "instance_starts": [0, None]})),
            None,
            "whole number",
        ),
        (cut_workbook, None, "can't be read"),
        (bad_parquet, None, "can't be read"),
        (lambda: write("ids.txt.gz", gzip.compress(b"t1\n" * 99)[:-9]), "--positive_ids", "can't be read"),
        (lambda: write("ids.xlsx", "t1"), "--positive_ids", "can't be read"),
        (
            lambda: write("d.jsonl", lines({"bag_id": "t1", "instance_key": ["a"], "label": 1})),
            "--decisions",
            "not a decision",
        ),
        (lambda: "x" * 300, None, "can't be read"),
    ],
)
def test_a_broken_file_exits_2_with_its_name(mil, make, flag, words):
    name = make()
    arguments = [write("threads.csv", THREADS), flag, name] if flag else [name]
    message = mil("adapt", *arguments, "--output_dir", "out", code=2).err.splitlines()[-1]
    assert name in message and words in message


def test_a_folder_with_someone_elses_card_is_read_as_files(mil, model_dir):
    write("card/README.md", "---\n: [bad\n---\n")
    write("card/a.csv", "thread,text,label\nt1,hi,0\nt2,you fool,1\n")
    assert json.loads(mil("evaluate", "card", "--model", model_dir).out)["bags"] == 2


def test_a_reports_own_id_and_its_reason_are_told_apart():
    Path("a.csv").write_text("thread_id,text\n" + "".join(f"{n},hi\n" for n in range(1, 9)), encoding="utf-8")
    Path("reports.csv").write_text("id,thread_id,report_reason\n1,7,spam\n2,8,insult\n", encoding="utf-8")
    reported = {
        bag["id"]: bag["reasons"] for bag in read_bags("a.csv", reports="reports.csv") if bag["label"]
    }
    assert reported == {"7": ["spam"], "8": ["insult"]}

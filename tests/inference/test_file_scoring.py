import csv
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from modeling_mil.inference.scorer import Scorer
from tests import toys


def test_each_format_holds_the_same_predictions(mil, model_dir):
    texts = ["=1+1", "you clown\u2028again", "a,b\r\nc"]
    toys.write_jsonl(
        "in.jsonl", [{"id": "@t", "texts": texts, "instance_ids": ["007", "b", "c"], "label": "odd"}]
    )
    command = ["predict", "in.jsonl", "--model", model_dir]
    [expected] = toys.read_jsonl(mil(*command).out)
    for suffix in ("jsonl", "csv", "parquet"):
        assert mil(*command, "--output", f"out/p.{suffix}").out == ""
    assert sorted(path.name for path in Path("out").iterdir()) == ["p.csv", "p.jsonl", "p.parquet"]
    assert toys.read_jsonl(Path("out/p.jsonl").read_text(encoding="utf-8")) == [expected]
    [row] = pq.read_table("out/p.parquet").to_pylist()
    assert [{k: v for k, v in i.items() if v is not None} for i in row["instances"]] == expected["instances"]
    with open("out/p.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == ["'=1+1", *texts[1:]]
    assert (rows[0]["bag_id"], rows[0]["instance_id"]) == ("'@t", "007")
    assert [float(row["score"]) for row in rows] == toys.scores([expected])[1:]


@pytest.mark.parametrize("changed", [False, True])
def test_a_stopped_run_goes_on_unless_its_input_changed(mil, model_dir, monkeypatch, changed):
    command = [
        "predict",
        toys.write_jsonl("in.jsonl", toys.planted_bags(7)),
        "--model",
        model_dir,
        "--batch_size",
        2,
    ]
    predict = Scorer.predict
    batches = []

    def stopping(model, bags, *arguments, **settings):
        batches.append(bags)
        if len(batches) == 3:
            raise KeyboardInterrupt
        return predict(model, bags, *arguments, **settings)

    monkeypatch.setattr(Scorer, "predict", stopping)
    mil(*command, "--output", "out.jsonl", code=130)
    assert not Path("out.jsonl").exists()
    with open(".out.jsonl.partial", "ab") as journal:
        journal.write(b'{"id": "half a li')
    if changed:
        toys.write_jsonl("in.jsonl", toys.planted_bags(7, seed=1))
    mil(*command, "--output", "out.jsonl")
    assert sum(map(len, batches[3:])) == (7 if changed else 3)
    assert Path("out.jsonl").read_text(encoding="utf-8") == mil(*command).out

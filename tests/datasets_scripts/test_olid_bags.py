import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import datasets
import pytest

from datasets_scripts import sources
from datasets_scripts.olid_tweets import read_olid


def built(mil, *flags):
    mil("build", "olid_bags", *flags)
    return {split: list(bags) for split, bags in datasets.load_dataset("olid_bags").items()}


def test_bags_hold_their_own_splits_tweets_with_ids_and_labels(mil, toy_sources):
    tweets = read_olid(None, 0)
    splits = built(mil)
    assert [len(split) for split in tweets.values()] == [270, 30, 60]
    texts = [{tweet.text for tweet in split} for split in tweets.values()]
    assert len(set.union(*texts)) == sum(map(len, texts))
    for split, bags in splits.items():
        assert {len(bag["texts"]) for bag in bags} == set(range(2, 9))
        for bag in bags:
            members = set(zip(bag["instance_ids"], bag["texts"], bag["instance_labels"], strict=True))
            assert len(members) == len(bag["texts"]) and members <= set(tweets[split])
            assert bag["label"] == any("clown" in text or "fool" in text for text in bag["texts"])
    assert f"| test | {len(splits['test'])} |" in Path("olid_bags/README.md").read_text(encoding="utf-8")


def test_a_draw_changes_only_the_test_bags_and_a_rebuild_is_never_stale(mil, toy_sources):
    first = built(mil)
    drawn = built(mil, "--draw", 1)
    seeded = built(mil, "--seed", 1)
    assert built(mil) == first
    assert [drawn[split] == first[split] for split in first] == [True, True, False]
    assert [seeded[split] == first[split] for split in first] == [False, False, False]


def test_other_files_are_never_replaced(mil, toy_sources):
    built(mil)
    Path("olid_bags/notes.txt").touch()
    assert "did not write" in mil("build", "olid_bags", code=2).err
    assert Path("olid_bags/notes.txt").exists()


def test_a_changed_source_is_refused(mil, toy_sources):
    (toy_sources / "olid/labels-levela.csv").write_bytes(b"1,OFF\n")
    assert "sha256" in mil("build", "olid_bags", code=2).err
    assert [path.name for path in Path().iterdir()] == ["raw"]


def test_sources_are_downloaded_checked_and_cached(mil, toy_sources, monkeypatch, tmp_path):
    expected = read_olid(None, 0)
    monkeypatch.delenv("MIL_DATA_DIR")
    monkeypatch.setattr(datasets.config, "HF_CACHE_HOME", tmp_path / "cache")
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the tries
    asked = set()

    class FailingOnce(SimpleHTTPRequestHandler):
        def do_GET(self):
            super().do_GET() if self.path in asked else self.send_error(503)
            asked.add(self.path)

    server = HTTPServer(("127.0.0.1", 0), partial(FailingOnce, directory=toy_sources / "olid"))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    monkeypatch.setitem(
        sources.SOURCES,
        "olid",
        sources.SOURCES["olid"]._replace(url=f"http://127.0.0.1:{server.server_port}"),
    )
    assert read_olid(None, 0) == expected
    server.shutdown()
    server.server_close()
    assert read_olid(None, 0) == expected
    shutil.rmtree("cache")
    message = mil("build", "olid_bags", code=2).err
    assert "Could not download" in message and "--data_dir" in message
    assert read_olid(str(toy_sources / "olid"), 0) == expected


def test_the_real_bags_are_near_table_3(mil, real_data):
    table_3 = {"train": (4152, 20496, 0.760), "validation": (462, 2292, 0.784), "test": (301, 1431, 0.671)}
    for split, bags in built(mil).items():
        count, instances, offensive = table_3[split]
        assert len(bags) == pytest.approx(count, rel=0.05)
        assert sum(len(bag["texts"]) for bag in bags) == pytest.approx(instances, rel=0.1)
        assert sum(bag["label"] for bag in bags) / len(bags) == pytest.approx(offensive, abs=0.1)

import contextlib
import gzip
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xopen import xopen

from modeling_mil import read_bags
from modeling_mil.data import limits
from modeling_mil.data.formats import json_files
from modeling_mil.data.message_keys import instance_keys
from modeling_mil.errors import InputError
from modeling_mil.review.db.sources import read_decisions
from tests import toys
from tests.data import exports
from tests.data.exports import write

TEXTS = ["nice shot & well <done>", "you clown: café 🤡", "007"]
IN_ONE_FOLDER = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
LINE = (
    st.text(st.characters(exclude_categories=["Cc", "Cs", "Cf", "Zl", "Zp"]), min_size=1)
    .map(str.strip)
    .filter(bool)
)


def texts_of(source, **options):
    return [bag["texts"] for bag in read_bags(source, **options)]


@pytest.mark.parametrize("writer", exports.WRITERS)
@pytest.mark.parametrize("is_large", [False, True])
def test_each_platform_gives_what_people_wrote(writer, is_large, monkeypatch, caplog):
    monkeypatch.setattr(json_files, "LARGE", 400 if is_large else json_files.LARGE)
    [bag] = read_bags(writer(TEXTS))
    assert (bag["id"], bag["texts"]) == ("a/b#1" if writer is exports.github else "c1", TEXTS)
    assert set(bag["instance_authors"]) <= {"ann", "user"} and "Read as " in caplog.text
    assert {time.removesuffix("+00:00") for time in bag.get("instance_times", [])} <= {"2025-02-20T10:30:00"}


@pytest.mark.parametrize("writer", exports.WRITERS)
@IN_ONE_FOLDER
@given(
    st.lists(
        st.lists(LINE.filter(lambda line: line[0] != ">"), min_size=1, max_size=2), min_size=1, max_size=3
    )
)
def test_any_text_comes_back_as_typed(writer, messages):
    texts = [(" " if writer is exports.irc else "\n").join(lines) for lines in messages]
    assert texts_of(writer(texts)) == [texts]


@pytest.mark.parametrize(
    "writer", [exports.whatsapp_android, exports.whatsapp_ios, exports.irc, exports.discord_table]
)
@settings(IN_ONE_FOLDER, max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 250), st.binary(max_size=2) | st.sampled_from([b"9", b"\r", b'"', b"\n", b"99"])
        ),
        max_size=4,
    )
)
def test_a_damaged_file_gives_a_result_or_our_own_error(writer, damages):
    path = Path(writer(TEXTS))
    content = path.read_bytes()
    for place, other in damages:
        content = content[:place] + other + content[place + 1 :]
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        assert all(isinstance(text, str) for texts in texts_of(path) for text in texts)


def test_what_is_left_out_is_counted_and_can_be_kept(caplog):
    texts = [
        "Only a CLOWN would say that.",
        "> only a clown\n\nPlease be kind.",
        "> you are a fool",
        "> would say that",
    ]
    file = exports.discord(texts)
    assert texts_of(file) == [[texts[0], "Please be kind.", "> you are a fool"]]
    assert "Read as Discord. Left out: 1 notices, 1 bots' messages, 2 quotes." in caplog.text
    assert texts_of(file, keep_bots=True, keep_quotes=True) == [["beep", *texts]]
    raw = texts_of(file, text_column="messages.content", bag_column="channel.id")
    assert raw == [["Joined the server.", "beep", *texts]]


def test_a_forums_quote_goes_only_if_it_is_one():
    quote = '<aside class="quote"><div class="title">bo:</div><blockquote>{}</blockquote></aside><p>No.</p>'
    file = exports.discourse(["you clown", quote.format("you clown"), quote.format("you fool")])
    assert texts_of(file) == [["you clown", "No.", "> you fool\n\nNo."]]


def test_archives_are_read_where_they_lie():
    expected = read_bags(exports.slack(TEXTS))
    write("__MACOSX/slack/c1/._2025-02-20.json", "\0\5")
    with zipfile.ZipFile("slack.zip", "w") as archive:
        for path in [*Path("slack").rglob("*.json"), *Path("__MACOSX").rglob("*.json")]:
            archive.writestr(f"../{path.as_posix()}", path.read_bytes())
    before = sorted(Path("..").rglob("*.json"))
    assert read_bags("slack.zip") == expected and sorted(Path("..").rglob("*.json")) == before
    Path("dumps").mkdir()
    with xopen("dumps/RC_2025-02.zst", "wb", threads=0) as file:
        file.write(Path(exports.reddit(TEXTS)).read_bytes())
    shutil.move("slack.zip", "dumps")
    assert texts_of("dumps") == [TEXTS + TEXTS]


def test_what_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    Path("a.jsonl.gz").write_bytes(gzip.compress(b"\n" * 3_000_000))
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"\n" * 3_000_000)
    for name in ("a.jsonl.gz", "a.zip"):
        with pytest.raises(InputError, match="unpacks to over"):
            read_bags(name)


def test_a_streamed_file_takes_half_an_emoji_and_refuses_depth(monkeypatch):
    monkeypatch.setattr(json_files, "LARGE", 100)
    assert texts_of(exports.discord(["hi \ude00 \\ud83d 🤡"] * 30)) == [["hi \ufffd \\ud83d 🤡"] * 30]
    with pytest.raises(InputError, match="levels deep"):
        read_bags(write("deep.json", '[{"a":' * 300))


def test_a_channel_splits_into_parts_whose_ids_stay_put_and_a_report_may_name_a_message():
    messages = [
        exports.discord_message(n, f"m{n}", time=f"2025-02-20T{clock}:00Z")
        for n, clock in enumerate(["10:00", "10:30", "11:01", "11:02", "11:03"])
    ]
    bags = read_bags(exports.discord(messages), split_after="30m", positive_ids=write("ids.txt", "900003\n"))
    assert [(bag["id"], bag["texts"], bag["label"]) for bag in bags] == [
        ("c1/900000", ["m0", "m1"], 0),
        ("c1/900002", ["m2", "m3", "m4"], 1),
    ]
    for options in ({"split_after": "30m"}, {"split_every": 2}):
        early, late = (
            [bag["id"] for bag in read_bags(exports.discord(messages[:count]), **options)] for count in (3, 5)
        )
        assert early == late[:2] == ["c1/900000", "c1/900002"]


def test_an_id_that_could_be_either_names_the_conversation(caplog):
    file = write("a.csv", "thread_id,message_id,text\n1,2,hi\n2,3,you clown\n")
    assert [bag["label"] for bag in read_bags(file, positive_ids=write("ids.txt", "2\n"))] == [0, 1]
    assert "could be a conversation's or a message's" in caplog.text


def test_a_date_that_could_be_either_matters_only_for_splitting(caplog):
    file = write("chat.txt", "03/04/2025, 23:50 - ann: hi\n04/04/2025, 00:10 - bo: hello\n")
    assert read_bags(file)[0]["instance_times"][0] == "03/04/2025, 23:50" and "--date_order" in caplog.text
    with pytest.raises(InputError, match="--date_order"):
        read_bags(file, split_after="30m")
    assert [len(read_bags(file, split_after="30m", date_order=order)) for order in ("dmy", "mdy")] == [1, 2]


def test_decisions_on_the_raw_reading_still_match():
    file = exports.github(TEXTS)
    [raw] = read_bags(file, bag_column="issue_url")
    decision = {
        "bag_id": raw["id"],
        "instance_key": instance_keys(raw)[1],
        "label": 1,
    }
    located, unmatched = read_decisions([toys.write_jsonl("d.jsonl", [decision])]).locate(read_bags(file))
    assert (located[0][1]["label"], unmatched) == (1, [])


def test_labelled_records_keep_their_labels():
    log = {"id": "c", "label": 1, "messages": [{"role": "user", "content": "you clown"}]}
    assert read_bags(toys.write_jsonl("log.jsonl", [log]))[0]["label"] == 1
    comment = {"link_id": "c", "parent_id": "c", "created_utc": 1, "body": "you clown", "label": 1}
    assert read_bags(toys.write_jsonl("comments.jsonl", [comment]))[0]["label"] == 1


def test_an_empty_channel_gives_an_empty_output(mil, model_dir):
    mil("predict", exports.discord([]), "--model", model_dir, "--output", "out.csv")
    assert Path("out.csv").read_text(encoding="utf-8-sig").count("\n") == 1


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (lambda: write("a.json", {"kind": "other", "size": 3}), {}, "chatgpt, discord"),
        (
            lambda: exports.discord([exports.discord_message(1, {"rich": "you clown"})]),
            {},
            "record 3: a message is a dict",
        ),
        (
            lambda: write("a.json", [{"messages": [{"content": "hi"}, {"content": {"rich": "you clown"}}]}]),
            {},
            "a message has .*'messages.content.",
        ),
        (lambda: exports.twitch(TEXTS), {"input_format": "matrix"}, "not in the shape of Matrix"),
        (lambda: exports.openai(TEXTS), {"split_after": "1h"}, "needs each message's time"),
    ],
)
def test_what_cannot_be_read_never_becomes_an_empty_text(make, options, words):
    with pytest.raises(InputError, match=words):
        read_bags(make(), **options)


def test_a_discord_table_is_known_after_a_spreadsheet_has_rearranged_it():
    Path("chat.csv").write_text(
        "Our server\n\nREACTIONS;Remarks;CONTENT;Author ID;AUTHOR;DATE;ATTACHMENTS\n"
        ";;Joined the server.;1;ann;2025-02-20T10:30:00+00:00;\n;look;you "
        "clown;1;ann;2025-02-20T10:31:00+00:00;\n",
        encoding="utf-8",
    )
    [bag] = read_bags("chat.csv")
    assert (bag["id"], bag["texts"], bag["instance_authors"]) == ("chat", ["you clown"], ["ann"])

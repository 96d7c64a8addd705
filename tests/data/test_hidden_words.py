"""Places where words stand that a reader could pass over."""

import json
import unicodedata
from pathlib import Path

import pytest

from modeling_mil import read_bags
from modeling_mil.data.languages import Languages

RUDE = "you are a useless clown"


def read(content, name="chat.txt", **options):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_bags(name, **options)


@pytest.mark.parametrize(
    ("line", "author", "text"),
    [
        (f"Bo:{RUDE}", "Bo", RUDE),
        (f"Bo：{RUDE}", "Bo", RUDE),
        ("Bo:listen: no", "Bo", "listen: no"),
        (f"Bo :): {RUDE}", "Bo :)", RUDE),
        ("Bo:10 clowns", "Bo", "10 clowns"),
        (f"Bo hat den Betreff zu „{RUDE}“ geändert", None, f"Bo hat den Betreff zu „{RUDE}“ geändert"),
    ],
)
def test_a_whatsapp_line_that_may_hold_words_is_scored(line, author, text):
    [bag] = read(f"[2026/7/19 02:28:09] Ann: Hey\n[2026/7/19 02:28:37] {line}\n")
    assert (bag["texts"], bag["instance_authors"]) == (["Hey", text], ["Ann", author])


@pytest.mark.parametrize(
    ("stamp", "clock"),
    [
        ("2026. 7. 19. 오후 2:28 -", "14:28"),
        (unicodedata.normalize("NFD", "2026.\xa07.\xa019.\xa0오후\xa02:28 -"), "14:28"),
        ("2026. 7. 19. 오전 12:28 -", "00:28"),
        ("[2026/7/19 下午2:28:00]", "14:28"),
        ("2026/7/19 凌晨2:28 -", "02:28"),
        ("2026/7/19 中午12:28 -", "12:28"),
        ("2026/7/19 晚上9:28 -", "21:28"),
        ("2026年7月19日 午後2:28 -", "14:28"),
        ("١٩\u200f/٧\u200f/٢٠٢٦، ٢:٢٨ م -", "14:28"),
        ("१९/७/२६, शाम ६:२८ -", "18:28"),
        ("19/7/26, 2:28 p.\u202fm. -", "14:28"),
        ("19/7/26 2:28 da tarde -", "14:28"),
        ("19.07.2026 ÖS 2:28 -", "14:28"),
        ("19.07.26, 2:28 nachm. -", "14:28"),
        ("19.07.26 um 14:28 -", "14:28"),
    ],
)
def test_whatsapp_time_stamps_in_many_languages(stamp, clock):
    [bag] = read(f"{stamp} Bo: {RUDE}\n")
    assert (bag["texts"], bag["instance_times"]) == ([RUDE], [f"2026-07-19T{clock}:00"])


def test_matrix_gives_what_readers_see():
    def event(name, body, **content):
        content |= {"msgtype": "m.text", "body": body}
        return {
            "type": "m.room.message",
            "sender": "@a",
            "event_id": name,
            "origin_server_ts": 1780000001000,
            "content": content,
        }

    edit = event("$e", "* shut up", **{"m.new_content": {"msgtype": "m.text", "body": "shut up"}})
    edited = event("$1", "bye") | {"unsigned": {"m.relations": {"m.replace": edit}}}
    others = [
        event("$2", "ok", formatted_body="what a <i>fool</i>"),
        event("$3", "*hi*", formatted_body="<b>hi</b>"),
    ]
    for events in ([edited, *others], [edited, edit, *others]):
        [bag] = read({"messages": events, "exported_by": "a"}, "room.json")
        assert bag["texts"] == ["bye", "shut up", "ok\nwhat a fool", "*hi*"]


PARTS = [{"type": "text", "text": RUDE}, {"type": "image", "source": "a.png"}]


@pytest.mark.parametrize(
    "record",
    [
        {"uuid": "u", "chat_messages": [{"text": "", "content": PARTS, "sender": "human"}]},
        {"uuid": "u", "chat_messages": [{"text": RUDE, "content": PARTS, "sender": "human"}]},
        {"thread_id": "t", "content": PARTS},
        {"thread_id": "t", "text": None, "content": [{"type": "text", "text": {"value": RUDE}}]},
        {"contents": [{"role": "user", "parts": [{"text": RUDE}]}]},
        {"model": "m", "input": [{"role": "user", "content": [{"type": "input_text", "text": RUDE}]}]},
        {"model": "m", "input": RUDE},
    ],
)
def test_content_parts_are_read_wherever_a_text_may_stand(record):
    assert [bag["texts"] for bag in read([record], "log.json")] == [[RUDE]]


def test_a_blank_text_beside_other_words_draws_a_warning(caplog):
    read([{"thread_id": 1, "text": "", "kind": "sticker"}], "log.json")
    assert "is blank" not in caplog.text
    read([{"thread_id": 1, "text": "", "caption": RUDE}], "log.json")
    assert "'text' is blank, while 'caption' holds words" in caplog.text


def test_an_empty_chatgpt_chat_joins_no_other():
    message = {"id": "m", "author": {"role": "user"}, "content": {"parts": [RUDE]}}
    chat = {"id": "c1", "current_node": "m", "mapping": {"m": {"message": message}}}
    bags = read([chat, {"id": "c2", "title": "empty"}, {"id": "c3", "text": "odd"}], "conversations.json")
    assert {bag["id"]: bag["texts"] for bag in bags} == {"c1": [RUDE], "c3": ["odd"]}


@pytest.mark.parametrize("options", [{}, {"input_format": "irc"}])
def test_raw_irc_lines_read_with_twitchs_tags(options):
    lines = [
        ":tmi.twitch.tv 001 viewer :Welcome",
        "2026-07-19_21:47:01 — :ann!ann@host PRIVMSG #pond :\x01ACTION waves\x01",
        "PING :tmi.twitch.tv",
        f"@badges=;id=7f;tmi-sent-ts=1784497625000 :bo!bo@host PRIVMSG #pond :{RUDE}",
        "@login=cy;msg-id=resub :tmi.twitch.tv USERNOTICE #pond :still here :)",
        ":di!di@host JOIN #pond",
    ]
    [bag] = read("\n".join(lines), "chat.log", **options)
    assert (bag["id"], bag["texts"]) == ("#pond", ["waves", RUDE, "still here :)"])
    assert (bag["instance_authors"], bag["instance_ids"]) == (["ann", "bo", "cy"], [None, "7f", None])
    assert bag["instance_times"][:2] == ["2026-07-19T21:47:01", "2026-07-19T21:47:05+00:00"]


def test_deep_nesting_is_refused_plainly(mil):
    Path("deep.toml").write_text("a = " + "[" * 5000, encoding="utf-8")
    Path("deep.jsonl").write_text("[" * 100_000, encoding="utf-8")
    assert "nested" in mil("review", "deep.jsonl", "--policy", "deep.toml", code=2).err
    assert "deep.jsonl" in mil("sample", "deep.jsonl", "--output", "sample.csv", code=2).err


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("Olet aivan typerä ja ilkeä ihminen", True),
        ("Das war ein gutes Spiel", False),
        ("see you at the game", False),
    ],
)
def test_a_language_that_the_model_lacks_draws_a_warning(caplog, text, warns):
    languages = Languages(["en", "de"])
    languages.sample([text, "gg", "lol"])
    languages.warn()
    assert ("(Finnish)" in caplog.text) == bool(caplog.text) == warns

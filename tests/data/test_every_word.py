"""Wherever a platform lets a person write, their words are read. Its own stock words are not."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_mil import read_bags
from modeling_mil.errors import InputError
from tests import toys
from tests.data import exports
from tests.data.exports import TIME, UNIX, discord_message, write
from tests.data.test_platforms import IN_ONE_FOLDER, TEXTS, texts_of

RUDE = "bo is a clown"


def discord(*messages, **channel):
    return write("a.json", {"guild": {}, "channel": {"id": "c"} | channel, "messages": messages})


def telegram(*messages):
    common = {"type": "message", "date": TIME, "date_unixtime": UNIX, "from": "ann"}
    entries = [common | {"id": number} | message for number, message in enumerate(messages)]
    return write("result.json", {"name": "Club", "type": "private_group", "id": 1, "messages": entries})


def slack(*messages, users="users.json"):
    write(f"slack/{users}", [{"id": "U1", "name": "ann"}])
    write("slack/channels.json", [])
    day = [
        {"type": "message", "user": "U1", "ts": f"{UNIX}.{n}"} | message for n, message in enumerate(messages)
    ]
    write("slack/general/2025-02-20.json", day)
    return "slack"


def youtube(action):
    return toys.write_jsonl("a.live_chat.json", [{"replayChatItemAction": {"actions": [action]}}])


def discourse(*posts, **topic):
    common = {"topic_id": 7, "username": "ann", "created_at": TIME, "post_type": 1}
    stream = [common | {"id": n, "post_number": n} | post for n, post in enumerate(posts, 1)]
    return write("topic.json", {"post_stream": {"posts": stream}} | topic)


def whatsapp(*lines):
    return write("chat.txt", "".join(f"[20.02.25, 10:30:00] ann: {line}\n" for line in lines))


def matrix(kind, content):
    event = {"type": kind, "sender": "ann", "origin_server_ts": UNIX, "event_id": "$1", "content": content}
    return write("room.json", {"exported_by": "bo", "messages": [event]})


HELD = {"id": "m", "authorName": {"simpleText": "ann"}, "message": {"runs": [{"text": RUDE}]}}
ISSUE = {"repository_url": "https://example.com/repos/a/b", "number": 1, "id": 5, "user": {"login": "ann"}}
SUBMISSION = {"id": "a", "author": "ann", "created_utc": UNIX}
PLACES = {
    "forward": lambda: discord(discord_message(1, "") | {"forwardedMessage": {"content": RUDE}}),
    "rename": lambda: discord(discord_message(1, f"Changed the channel name: {RUDE}", "ChannelNameChange")),
    "AutoMod": lambda: discord(discord_message(1, "", "24") | {"embeds": [{"description": RUDE}]}),
    "poll": lambda: telegram({"text": "", "poll": {"question": RUDE, "answers": [{"voters": 2}]}}),
    "to-do": lambda: telegram({"text": "", "todo_list": {"title": "", "answers": [{"text": RUDE}]}}),
    "rich": lambda: telegram({"rich_message": {"blocks": [{"type": "paragraph", "text": RUDE}]}}),
    "group's name": lambda: telegram({"type": "service", "action": "edit_group_title", "title": RUDE}),
    "edited away": lambda: slack({"subtype": "message_changed", "text": "hi", "previous": {"text": RUDE}}),
    "deleted": lambda: slack({"subtype": "message_deleted", "previous_message": {"text": RUDE}}),
    "shared": lambda: slack({"text": "", "attachments": [{"is_share": True, "text": RUDE}]}),
    "snippet": lambda: slack({"text": "", "files": [{"name": "a", "title": "a", "preview": RUDE}]}),
    "grid": lambda: slack({"text": RUDE}, users="org_users.json"),
    "held": lambda: youtube(
        {"replaceChatItemAction": {"replacementItem": {"liveChatTextMessageRenderer": HELD}}}
    ),
    "topic": lambda: discourse({"cooked": '<aside class="onebox">A page</aside>'}, title=RUDE),
    "small action": lambda: discourse({"cooked": f"<p>{RUDE}</p>", "post_type": 3, "action_code": "closed"}),
    "marked": lambda: whatsapp("\u200eann added cy", f"\u200e{RUDE}"),
    "iOS poll": lambda: whatsapp(f"\u200ePOLL:\n\u200eOPTION: {RUDE} (2 votes)"),
    "caption": lambda: whatsapp(f"IMG-1.jpg (file attached)\n{RUDE}"),
    "group": lambda: write("chat.txt", f'2/20/25, 10:30 - ann created group "{RUDE}"\n'),
    "French": lambda: write("chat.txt", f"20/02/2025 à 10:30 - ann: {RUDE}\n"),
    "pasted": lambda: write("chat.txt", f"20/02/2025\xa0a\u0300\xa010:30\xa0–\xa0ann:\xa0{RUDE}\n  \n"),
    "streak": lambda: write(
        "chat.txt",
        "[0:00:01] bo: 5 raiders from bo have joined!\n[0:00:02] bo: bo gifted a Tier 1 sub to cy!\n"
        f"[0:00:03] ann: ann watched 3 consecutive streams and sparked a watch streak! {RUDE}\n",
    ),
    "issue": lambda: write("issues.json", [ISSUE | {"title": RUDE, "body": None}]),
    "submission": lambda: toys.write_jsonl(
        "RS.jsonl", [SUBMISSION | {"title": RUDE, "selftext": "[ Removed by Reddit ]"}]
    ),
    "chat-downloader": lambda: write(
        "chat.json",
        [
            {
                "message_id": "m",
                "action_type": "add_chat_item",
                "message_type": "text_message",
                "timestamp": UNIX,
                "author": {"name": "ann"},
                "message": RUDE,
            }
        ],
    ),
    "room's topic": lambda: matrix("m.room.topic", {"topic": RUDE}),
    "kick": lambda: write("a.log", f"10:30 -!- bo was kicked from #club by ann [{RUDE}]\n"),
}


@pytest.mark.parametrize("place", PLACES)
def test_words_are_read_under_whoever_wrote_them(place):
    [bag] = read_bags(PLACES[place]())
    assert (bag["texts"], bag["instance_authors"]) == ([RUDE], ["ann"])


def test_a_title_has_an_id_of_its_own_and_moves_no_other():
    [bag] = read_bags(discord(discord_message(1, "hi"), type="GuildPublicThread", name=RUDE))
    assert (bag["texts"], bag["instance_ids"]) == ([RUDE, "hi"], ["c/title", "900001"])


def test_what_only_staff_or_a_bot_with_the_intent_can_see_is_said(caplog):
    file = discourse(
        {"cooked": "<p>hi</p>"}, {"cooked": "<p>This post was flagged.</p>", "cooked_hidden": True}
    )
    assert texts_of(file) == [["hi"]] and "Export it as staff" in caplog.text
    with pytest.raises(InputError, match="Message Content intent"):
        read_bags(discord(discord_message(1, ""), discord_message(2, "")))


def test_a_conversation_keeps_its_whole_name():
    Path("server").mkdir()
    for name in ("Frogs.gg - general", "Frogs.gg - memes"):
        shutil.move(exports.discord_table([RUDE]), f"server/{name}.csv")
    assert [bag["id"] for bag in read_bags("server")] == ["Frogs.gg - general", "Frogs.gg - memes"]
    assert read_bags(slack({"text": RUDE}) + "/general")[0]["id"] == "general"


def test_a_turn_with_no_content_and_an_export_in_parts_are_read():
    turns = [
        {"role": "user", "content": RUDE},
        {"role": "assistant", "refusal": "No."},
        {"role": "assistant"},
    ]
    assert texts_of(toys.write_jsonl("log.jsonl", [{"messages": turns}])) == [[RUDE, "No."]]
    folder = Path(exports.chatgpt([RUDE]))
    (folder / "conversations.json").rename(folder / "conversations-000.json")
    write("chatgpt/export_manifest.json", {"files": []})
    assert texts_of(folder) == [[RUDE]]


@pytest.mark.parametrize("join", [json.dumps, lambda pages: "".join(map(json.dumps, pages))])
def test_pages_are_one_conversation_however_they_were_joined(join):
    pages = [[comment] for comment in json.loads(Path(exports.github(TEXTS)).read_bytes())]
    [bag] = read_bags(write("pages.json", join(pages)))
    assert (bag["id"], bag["texts"], bag["instance_authors"]) == ("a/b#1", TEXTS, ["ann"] * 3)


def test_an_opening_post_opens_its_thread_from_a_later_file():
    Path("dump").mkdir()
    comment = {"link_id": "t3_a", "parent_id": "t3_a", "created_utc": UNIX, "id": "c", "body": "so true"}
    toys.write_jsonl("dump/comments.jsonl", [comment])
    toys.write_jsonl("dump/submissions.jsonl", [SUBMISSION | {"title": RUDE, "selftext": "see"}])
    assert texts_of("dump") == [[RUDE, "see", "so true"]]


def test_a_report_is_not_copied_to_pieces_that_may_be_clear():
    bags = [
        {"id": "a", "texts": ["hi", "ok", RUDE], "label": 1},
        {"id": "b", "texts": ["a", "b", "c"], "label": 0},
    ]
    pieces = read_bags(toys.write_jsonl("a.jsonl", bags), split_every=2)
    assert [bag.get("label") for bag in pieces] == [None, None, 0, 0]


# For each export: the file with its entries, and the keys that lead to them.
ENTRIES = {
    exports.discord: ("chat.json", "messages"),
    exports.slack: ("slack/c1/2025-02-20.json",),
    exports.telegram: ("result.json", "messages"),
    exports.telegram_account: ("result.json", "left_chats", "list", 0, "messages"),
    exports.twitch: ("chat.json", "comments"),
    exports.youtube: ("video.info.json", "comments"),
    exports.youtube_live: ("c1.live_chat.json",),
    exports.reddit: ("RC_2025-02",),
    exports.discourse: ("topic.json", "post_stream", "posts"),
    exports.github: ("comments.json",),
    exports.matrix: ("room.json", "messages"),
    exports.openai: ("log.jsonl", 0, "messages"),
    exports.sharegpt: ("log.json", 0, "conversations"),
    exports.chatgpt: ("chatgpt/conversations.json",),
}
IN_LINES = (exports.youtube_live, exports.reddit, exports.openai)
UNKNOWN = st.dictionaries(
    st.sampled_from(["uuid", "payload", "when"]), st.none() | st.integers() | st.lists(st.none())
)


@pytest.mark.parametrize("writer", ENTRIES)
@IN_ONE_FOLDER
@given(st.integers(0, 6), UNKNOWN, st.booleans())
def test_an_entry_of_an_unknown_kind_stops_nothing_and_changes_no_other(
    writer, caplog, place, more, has_words
):
    source = writer(TEXTS)
    (name, *keys) = ENTRIES[writer]
    [before] = read_bags(source)
    content = Path(name).read_text(encoding="utf-8")
    entries = whole = (
        [*map(json.loads, content.split("\n")[:-1])] if writer in IN_LINES else json.loads(content)
    )
    for key in keys:
        entries = entries[key]
    entries.insert(place, {"type": "hologram"} | more | ({"text": RUDE} if has_words else {}))
    (toys.write_jsonl if writer in IN_LINES else write)(name, whole)
    caplog.clear()
    bags = read_bags(source)
    [after] = [bag for bag in bags if bag["id"] == before["id"]]
    assert [text for text in after["texts"] if text != RUDE] == TEXTS
    assert [message_id for message_id in after.get("instance_ids", []) if message_id] == before.get(
        "instance_ids", []
    )
    assert any(RUDE in bag["texts"] for bag in bags) == has_words and "1 of 'hologram'" in caplog.text


@pytest.mark.parametrize("writer", [exports.irc, exports.whatsapp_android, exports.whatsapp_ios])
def test_a_line_of_an_unknown_kind_is_scored_too(writer, caplog):
    file = Path(writer(TEXTS))
    file.write_bytes(f"{RUDE}\n".encode() + file.read_bytes())
    assert texts_of(file) == [[RUDE, *TEXTS]] and "a kind that we don't know" in caplog.text

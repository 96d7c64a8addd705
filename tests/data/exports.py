"""Made-up exports in each platform's shape.

Each writer takes the texts of one conversation, and gives a path.
"""

import csv
import html
import json
from pathlib import Path

from tests import toys

TIME = "2025-02-20T10:30:00+00:00"
UNIX = 1740047400


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return name


def discord_message(number, text, kind="Default", is_bot=False, time="2025-02-20T12:30:00.5+02:00"):
    return {
        "id": f"90000{number}",
        "type": kind,
        "timestamp": time,
        "content": text,
        "author": {"name": "ann", "isBot": is_bot},
    }


def discord(texts, name="chat.json"):
    messages = [text if isinstance(text, dict) else discord_message(n, text) for n, text in enumerate(texts)]
    others = [
        discord_message(-1, "Joined the server.", "GuildMemberJoin"),
        discord_message(-2, "beep", is_bot=True),
    ]
    return write(name, {"guild": {"id": "1"}, "channel": {"id": "c1"}, "messages": others + messages})


def discord_table(texts):
    with open("c1.csv", "w", encoding="utf-8", newline="") as file:
        rows = [["7", "ann", TIME, text, "", ""] for text in ["Pinned a message.", *texts]]
        csv.writer(file).writerows(
            [["AuthorID", "Author", "Date", "Content", "Attachments", "Reactions"], *rows]
        )
    return "c1.csv"


def slack(texts):
    write("slack/users.json", [{"id": "U1", "name": "ann"}])
    write("slack/channels.json", [{"id": "C1", "name": "c1"}])
    said = [{"text": html.escape(text, quote=False)} for text in texts]
    day = [{"subtype": "channel_join", "text": "<@U1> has joined"}, *said]
    write(
        "slack/c1/2025-02-20.json",
        [
            {"type": "message", "user": "U1", "ts": f"{UNIX}.{n:06}"} | message
            for n, message in enumerate(day)
        ],
    )
    return "slack"


def telegram_chat(texts):
    common = {"date": "2025-02-20T11:30:00", "date_unixtime": str(UNIX), "from": "ann", "text_entities": []}
    said = [{"type": "message", "text": [text[:1], {"type": "bold", "text": text[1:]}]} for text in texts]
    messages = [
        {"id": n} | common | message for n, message in enumerate([{"type": "service", "text": ""}, *said])
    ]
    return {"name": "Club", "type": "private_group", "id": "c1", "messages": messages}


def telegram(texts):
    return write("result.json", telegram_chat(texts))


def telegram_account(texts):
    return write(
        "result.json",
        {"chats": {"list": [{"id": 5, "messages": []}]}, "left_chats": {"list": [telegram_chat(texts)]}},
    )


def whatsapp_android(texts):
    lines = ["ann left", "ann: <Media omitted>", *(f"ann: {text}" for text in texts)]
    return write("c1.txt", "".join(f"2/20/25, 10:30\u202fAM - {line}\n" for line in lines))


def whatsapp_ios(texts):
    lines = ["\u200eimage omitted", *texts]
    return write("c1.txt", "".join(f"[20.02.25, 10:30:00] ~\u202fann: {line}\r\n" for line in lines))


def twitch(texts):
    bodies = ["ann subscribed with Prime. ", *texts]
    comments = [
        {"_id": n, "created_at": TIME, "commenter": {"name": "ann"}, "message": {"body": b}}
        for n, b in enumerate(bodies)
    ]
    return write("chat.json", {"streamer": {}, "video": {"id": "c1"}, "comments": comments})


def youtube(texts):
    comments = [{"id": n, "text": text, "author": "ann", "timestamp": UNIX} for n, text in enumerate(texts)]
    return write("video.info.json", {"id": "c1", "extractor": "youtube", "comments": comments})


def youtube_live(texts):
    common = {"id": "m", "timestampUsec": f"{UNIX}000000", "authorName": {"simpleText": "ann"}}
    items = [
        {"liveChatTextMessageRenderer": common | {"message": {"runs": [{"text": text}]}}} for text in texts
    ]
    records = [
        {"replayChatItemAction": {"actions": [{"addChatItemAction": {"item": item}}]}} for item in items
    ]
    return toys.write_jsonl("c1.live_chat.json", records)


def reddit(texts):
    common = {"link_id": "c1", "parent_id": "c1", "author": "ann", "created_utc": str(UNIX)}
    bodies = ["[removed]", *(html.escape(text, quote=False) for text in texts)]
    return toys.write_jsonl("RC_2025-02", [common | {"id": n, "body": body} for n, body in enumerate(bodies)])


def discourse(texts):
    common = {"topic_id": "c1", "username": "ann", "created_at": TIME, "post_type": 1}
    cooked = [
        text if text.startswith("<aside ") else f"<p>{html.escape(text)}</p>".replace("\n", "<br>\n")
        for text in texts
    ]
    return write(
        "topic.json",
        {
            "post_stream": {
                "posts": [common | {"id": n, "cooked": content} for n, content in enumerate(cooked)]
            }
        },
    )


def github(texts):
    common = {
        "issue_url": "https://example.com/repos/a/b/issues/1",
        "user": {"login": "ann"},
        "created_at": TIME,
    }
    return write(
        "comments.json", [common | {"id": 1_000_000 + n, "body": text} for n, text in enumerate(texts)]
    )


def matrix(texts):
    common = {"type": "m.room.message", "room_id": "c1", "sender": "ann", "origin_server_ts": 1000 * UNIX}
    contents = [
        {},
        {"msgtype": "m.image", "body": "a.png"},
        *({"msgtype": "m.text", "body": text} for text in texts),
    ]
    events = [common | {"event_id": f"${n}", "content": content} for n, content in enumerate(contents)]
    return write("room.json", {"room_name": "Club", "exported_by": "ann", "messages": events})


def irc(texts):
    lines = [
        "--- Log opened Thu Feb 20 10:29:00 2025",
        "10:29 -!- ann has joined",
        *(f"10:30 <@ann> {text}" for text in texts),
    ]
    return write("c1.log", "\n".join(lines) + "\n")


def openai(texts):
    said = [
        {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": text}]} for text in texts
    ]
    return toys.write_jsonl(
        "log.jsonl", [{"id": "c1", "messages": [{"role": "system", "content": "Be kind."}, *said]}]
    )


def sharegpt(texts):
    turns = [{"from": "system", "value": "Be kind."}, *({"from": "human", "value": text} for text in texts)]
    return write("log.json", [{"id": "c1", "conversations": turns}])


def chatgpt(texts):
    def node(parent, text, role="user"):
        message = {
            "id": "m",
            "author": {"role": role},
            "create_time": UNIX + 0.5,
            "content": {"parts": [{}, text]},
        }
        return {"parent": parent, "message": message}

    mapping = {str(n): node(str(n - 1), text) for n, text in reversed(list(enumerate(texts)))}
    mapping |= {
        "replaced": node("-1", "an older answer", "assistant"),
        "-1": {"parent": None, "message": None},
    }
    write("chatgpt/user.json", {"id": "u", "email": "ann@example.com"})
    write(
        "chatgpt/conversations.json", [{"id": "c1", "mapping": mapping, "current_node": str(len(texts) - 1)}]
    )
    return "chatgpt"


WRITERS = [
    *(
        discord,
        discord_table,
        slack,
        telegram,
        telegram_account,
        whatsapp_android,
        whatsapp_ios,
        twitch,
        youtube,
    ),
    *(youtube_live, reddit, discourse, github, matrix, irc, openai, sharegpt, chatgpt),
]

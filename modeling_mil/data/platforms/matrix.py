"""A Matrix room, as Element exports it."""

from collections.abc import Iterator

from . import BOT, DELETED, MEDIA, NOTICE, Export, Post, has, left_out, utc

TITLE = "Matrix"
KINDS = {"m.text": None, "m.emote": None, "m.notice": BOT, None: DELETED}


def recognises(export: Export) -> bool:
    return has(export.top, "messages", "exported_by") or has(
        export.first_in("messages"), "event_id", "origin_server_ts"
    )


def read(export: Export) -> Iterator[Post]:
    for event in export.items("messages.item"):
        if event["type"] != "m.room.message":
            yield left_out("encrypted messages" if event["type"] == "m.room.encrypted" else NOTICE)
            continue
        content = event["content"]
        has_caption = content.get("filename") not in (None, content.get("body"))
        kind = None if has_caption else KINDS.get(content.get("msgtype"), MEDIA)
        text = content["body"] if kind in (None, BOT) else None
        yield Post(
            event.get("room_id", export.name),
            text,
            event["sender"],
            event["event_id"],
            utc(event["origin_server_ts"]),
            kind,
        )

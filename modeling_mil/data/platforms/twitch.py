"""TwitchDownloader's JSON of a stream's chat."""

import re
from collections.abc import Iterator

from . import NOTICE, Export, Post, has, utc

TITLE = "Twitch"
SUBSCRIBED = (
    r" subscribed (?:with Prime|at Tier \d)\. ?(?:They.ve subscribed for \d+ months?(?:, currently on "
    r"a \d+ month streak)?! ?)?"
)


def recognises(export: Export) -> bool:
    return has(export.top, "streamer", "comments") or has(export.first_in("comments"), "commenter", "message")


def read(export: Export) -> Iterator[Post]:
    video = export.json.value("video.id") or export.name
    for comment in export.items("comments.item"):
        commenter, body = comment["commenter"] or {}, comment["message"]["body"]
        names = "|".join(re.escape(commenter.get(key) or "") for key in ("name", "display_name"))
        notice = re.match(f"(?:{names}){SUBSCRIBED}", body) if " subscribed " in body else None
        text = body[notice.end() :] if notice else body
        kind = NOTICE if notice and not text.strip() else None
        yield Post(video, text, commenter.get("name"), comment["_id"], utc(comment["created_at"]), kind)

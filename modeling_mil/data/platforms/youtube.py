"""The comments and the live chat that yt-dlp saves."""

from collections.abc import Iterator
from typing import Any

from . import NOTICE, Export, Post, each, has, joined, left_out, utc, words_in

TITLE = "YouTube"
WRITTEN = ("liveChatTextMessageRenderer", "liveChatPaidMessageRenderer", "liveChatMembershipItemRenderer")
STOCK = ("Placeholder", "ViewerEngagement", "PaidSticker", "Sponsorships", "ModeChange", "Moderation", "Gift")
# They repeat a message, or hold none.
WORDLESS_ACTIONS = (
    "addLiveChatTicker",
    "addBanner",
    "remove",
    "markChatItem",
    "updateLiveChatPoll",
    "closeLiveChat",
    "showLiveChatTooltip",
    "clickTracking",
    "liveChatReport",
)
ITEMS = {"addChatItemAction": "item", "replaceChatItemAction": "replacementItem"}


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    has_comments = export.holds("text", "parent", "author_id", under="comments")
    return has(export.top, "extractor", "id") or has_comments or export.holds("replayChatItemAction")


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    if export.holds("replayChatItemAction"):
        return each(export.records(), lambda record: _actions(export.name, record), export.name)
    video = export.json.value("id")
    return each(
        export.items("comments.item"),
        lambda comment: [
            Post(video, comment["text"], comment.get("author"), comment["id"], utc(comment.get("timestamp")))
        ],
        video,
    )


def _actions(stream: str, record: dict[str, Any]) -> Iterator[Post]:
    for name, action in (
        pair for actions in record["replayChatItemAction"]["actions"] for pair in actions.items()
    ):
        if name in ITEMS:
            yield from (_item(stream, *pair) for pair in action[ITEMS[name]].items())
        elif name == "showLiveChatActionPanelAction":
            yield _poll(stream, action["panelToShow"]["liveChatActionPanelRenderer"])
        elif not name.startswith(WORDLESS_ACTIONS):
            yield Post(stream, words_in(action), unknown=name)


def _item(stream: str, kind: str, item: dict[str, Any]) -> Post:
    if kind == "liveChatAutoModMessageRenderer":  # a message that was held for review
        [(kind, item)] = item["autoModeratedItem"].items()
    if kind not in WRITTEN and any(name in kind for name in STOCK):
        return left_out(NOTICE)
    author = item.get("authorName", {}).get("simpleText")
    time = utc(item.get("timestampUsec"))
    post = Post(stream, _text(item.get("message", {})), author, item.get("id"), time)
    if kind not in WRITTEN:
        return post._replace(text=post.text or words_in(item), unknown=kind)
    return post if post.text or kind != WRITTEN[-1] else left_out(NOTICE)


def _poll(stream: str, panel: dict[str, Any]) -> Post:
    poll = panel["contents"]["pollRenderer"]
    texts = [
        poll["header"]["pollHeaderRenderer"].get("pollQuestion", {}),
        *(choice["text"] for choice in poll["choices"]),
    ]
    return Post(stream, joined(map(_text, texts)), None, panel.get("id"))


def _text(message: dict[str, Any]) -> str:
    runs = (run["text"] if "text" in run else _emoji(run.get("emoji", {})) for run in message.get("runs", ()))
    return message.get("simpleText") or "".join(runs)


def _emoji(emoji: dict[str, Any]) -> str:
    return emoji.get("shortcuts", [""])[0] if emoji.get("isCustomEmoji") else emoji.get("emojiId", "")

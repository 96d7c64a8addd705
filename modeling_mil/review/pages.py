"""The pages for reviewers and leads. Each is one HTML file that holds its own style and scripts."""

import base64
import hashlib
import heapq
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from ..data.decision_files import FORMAT_VERSION
from ..data.message_keys import first_message_key, stem_of
from ..model.flags import is_severe
from ..records import Decision
from .conversations import Conversation, Skipping

ASSETS = Path(__file__).parent
CHARTS = ("vendor/chart.umd.min.js", "common.js", "charts.js")
HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" content="{}"><style>{}</style>'
)
BINS = 40
KEPT = ("bag_id", "instance_key", "identity", "text_hash", "label", "decided_at")


def page_html(template: str, scripts: Sequence[str] = (), served: bool = False, **values: Any) -> bytes:
    """Render a page with its style and its scripts inside it.

    The policy runs only our own style and script, and allows requests only to the page's server.
    """
    style = (ASSETS / "page.css").read_text(encoding="utf-8")
    code = "\n".join((ASSETS / script).read_text(encoding="utf-8") for script in scripts)
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_digest(style)}"
    if code:
        policy += f"; script-src {_digest(code)}"
    if served:
        policy += "; connect-src 'self'"
    page = Environment(loader=FileSystemLoader(ASSETS), autoescape=True).get_template(template)
    script = Markup("<script>{}</script>").format(Markup(code))
    return page.render(
        head=HEAD.format(policy, Markup(style)), script=script, served=served, **values
    ).encode("utf-8", "xmlcharrefreplace")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def write_queue_page(conversations: Iterable[Conversation], path: Path, top: int, skipping: Skipping) -> None:
    """Write the page with the `top` conversations in it."""
    counts: Counter[str] = Counter()
    histogram = [0] * BINS

    def counted() -> Iterator[Conversation]:
        for bag in conversations:
            counts.update(scored=1, flagged=int(bag["flagged"]))
            histogram[min(int(bag["score"] * BINS), BINS - 1)] += 1
            yield bag

    bags = [*map(_with_names, heapq.nlargest(top, counted(), key=_rank))]
    counts.update(
        skipped=skipping.count,
        held=len(bags),
        flagged_off_page=counts["flagged"] - sum(bag["flagged"] for bag in bags),
    )
    # A download holds the earlier decisions too, in a browser that never saw them.
    earlier = [*map(_line, skipping.decisions.entries.values())]
    data = {"formatVersion": FORMAT_VERSION, "histogram": histogram, "bags": bags, "earlier": earlier}
    categories = sorted(
        {
            name
            for bag in bags
            for message in bag["instances"]
            for name in (*message.get("categories", ()), *message.get("category_flags", ()))
        }
    )
    path.write_bytes(
        page_html("queue.html", _scripts("file_source.js"), data=data, counts=counts, categories=categories)
    )


def served_page(categories: Iterable[str]) -> bytes:
    """Give the page of a shared queue, which fetches its conversations from the service."""
    return page_html("queue.html", _scripts("server_source.js"), served=True, categories=categories)


def overview_page() -> bytes:
    """Give the page of a lead's overview."""
    return page_html("overview.html", [*CHARTS, "overview.js"], served=True)


def _line(entry: Decision) -> str:
    kept = {key: value for key, value in entry.items() if key in KEPT}
    return json.dumps({"format_version": _format_version(entry)} | kept)


def _format_version(entry: Decision) -> int:
    if "identity" in entry:
        return FORMAT_VERSION
    return 2 if "text_hash" in entry else 1


def _with_names(bag: Conversation) -> Conversation:
    """Hand the page each message's names in decisions of formats 3, 2 and 1, so that it computes none."""
    first_key = bag["id"] if bag["key"] == bag["id"] else first_message_key(bag["instances"][0]["old_key"])
    for message in bag["instances"]:
        message["names"] = [
            stem_of(message["identity"]),
            "\n".join([bag["key"], message["key"], message["text_hash"]]),
            "\n".join([first_key, message.pop("old_key"), ""]),
        ]
    return bag


def _rank(bag: Conversation) -> tuple[bool, bool, float]:
    return bag["flagged"], any(map(is_severe, bag["instances"])), bag["score"]


def _scripts(source: str) -> list[str]:
    return ["common.js", source, "drawing.js", "queue.js"]

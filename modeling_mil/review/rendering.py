"""One self-contained HTML page from a template, a style sheet and scripts."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

ASSETS = Path(__file__).parent
CHARTS = ("vendor/chart.umd.min.js", "common.js", "charts.js")
HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" content="{}"><style>{}</style>'
)


def page_html(template: str, scripts: Sequence[str] = (), served: bool = False, **values: Any) -> bytes:
    """Render a page with its style and its scripts inside it.

    The policy runs only our own style and script, and allows requests only to the page's server.
    """
    style = (ASSETS / "page.css").read_text(encoding="utf-8")
    code = "\n".join((ASSETS / script).read_text(encoding="utf-8") for script in scripts)
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_digest(style)}"
    policy += f"; script-src {_digest(code)}" * bool(code) + "; connect-src 'self'" * served
    page = Environment(loader=FileSystemLoader(ASSETS), autoescape=True).get_template(template)
    script = Markup("<script>{}</script>").format(Markup(code))
    return page.render(
        head=HEAD.format(policy, Markup(style)), script=script, served=served, **values
    ).encode("utf-8", "xmlcharrefreplace")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

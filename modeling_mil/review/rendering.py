"""One self-contained HTML file from a template, a style sheet and a script."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

ASSETS = Path(__file__).parent
HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" content="{}"><style>{}</style>'
)


def write_page(path: Path, template: str, script: str | None = None, **values: Any) -> None:
    """The policy lets only our own style and script run, and allows no request."""
    style = (ASSETS / "page.css").read_text(encoding="utf-8")
    code = (ASSETS / script).read_text(encoding="utf-8") if script else ""
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_digest(style)}"
    head = HEAD.format(policy + (f"; script-src {_digest(code)}" if script else ""), Markup(style))
    page = Environment(loader=FileSystemLoader(ASSETS), autoescape=True).get_template(template)
    html = page.render(head=head, script=Markup("<script>{}</script>").format(Markup(code)), **values)
    path.write_bytes(html.encode("utf-8", "xmlcharrefreplace"))


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

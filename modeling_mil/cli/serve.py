"""Score live messages over HTTP: in our own protocol, Perspective's, or OpenAI's for moderation."""

import logging
import os
from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import InputError, require_extra
from ..export.runtime import usable_cores
from ..scoring.scorer import Scorer
from .parser import Parser
from .scoring_arguments import ModelFlags

if TYPE_CHECKING:
    from ..serve.service import Service

logger = logging.getLogger(__name__)
API_KEY, REVIEW_KEY = "MIL_API_KEY", "MIL_REVIEW_KEY"


def run(argv: list[str]) -> None:
    parser = Parser("serve", __doc__, ModelFlags)
    parser.add_flag("host", default="127.0.0.1", help=f"Any but loopback needs {API_KEY}, or --no_key.")
    parser.add_flag("port", type=int, default=8000, help="0 takes a free one.")
    parser.add_flag("workers", type=int, default=1, help="Processes, each with its own copy of the model.")
    parser.add_flag(
        "allowed_host", nargs="+", action="extend", default=[], help="Names that clients reach it by."
    )
    parser.add_flag("no_key", action="store_true", help="Let anyone who can reach it use it.")
    parser.add_flag(
        "queue", metavar="FILE", help=f"Serve this review queue at /review. It needs {REVIEW_KEY}."
    )
    parser.add_flag("keep_days", type=float, help="Erase the queue's texts and authors after this many days.")
    flags, args = parser.parse(argv)
    _check(args)
    for module in ("fastapi_offline", "prometheus_client", "uvicorn"):
        require_extra(module, "serve")
    from ..serve.running import listen, serve

    with listen(args.host, args.port, bool(os.environ.get(API_KEY) or args.no_key)) as listener:
        service = _service(flags, args)
        _introduce(service.scorer, args, *listener.getsockname()[:2])
        serve(partial(_app, flags, args, service if args.workers == 1 else None), listener, args.workers)


def _check(args: Namespace) -> None:
    if args.workers < 1:
        raise InputError(f"--workers is 1 or more, not {args.workers}.")
    if args.keep_days is not None and not (args.queue and args.keep_days >= 0):
        raise InputError("--keep_days is a number of days for the texts of a --queue. Give both.")
    if args.queue and os.environ.get(REVIEW_KEY, "") in ("", os.environ.get(API_KEY)):
        raise InputError(
            f"--queue needs a key of its own, since the API's key travels in URLs. Set {REVIEW_KEY}."
        )


def _service(flags: ModelFlags, args: Namespace) -> "Service":
    from ..serve.service import Service

    scorer = flags.scorer(threads=max(usable_cores() // args.workers, 1))
    scorer.score("hello")
    keys = os.environ.get(API_KEY), os.environ.get(REVIEW_KEY, "")
    return Service(scorer, [args.host, *args.allowed_host], *keys, args.queue, args.keep_days)


def _app(flags: ModelFlags, args: Namespace, service: "Service | None") -> Any:
    """Each of several workers builds its own service."""
    from ..serve.app import create_app

    return create_app(service or _service(flags, args))


def _introduce(scorer: Scorer, args: Namespace, host: str, port: int) -> None:
    from ..serve.openai import lacking

    shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"http://{shown}:{port}"
    key = f' -H "Authorization: Bearer ${API_KEY}"' * bool(os.environ.get(API_KEY))
    lines = [
        f"Serving the model {scorer.fingerprint} at {address}, in {scorer.computes}. Try it, or "
        f"open {address}/docs:",
        f"""  curl {address}/v1/predict{key} -d '{{"conversations": [["nice shot", "you clown"]]}}'""",
        "It does NOT detect self-harm, or harm to minors. In OpenAI's protocol these categories are always "
        f"0 and false: {', '.join(lacking(list(scorer.settings.category_thresholds)))}.",
        "Perspective's suggestscore feedback is discarded.",
        f"The review queue is at {address}/review. It stores what is sent to it."
        if args.queue
        else "No message is stored or logged.",
    ]
    logger.info("%s", "\n".join(lines))

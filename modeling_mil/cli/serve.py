"""Score live messages over HTTP: in our own protocol, Perspective's, or OpenAI's for moderation."""

import ipaddress
import logging
import multiprocessing
import os
import signal
import tempfile
from argparse import ArgumentTypeError, Namespace
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from ..errors import InputError, require_extra
from ..inference.onnx_encoder import usable_cores
from ..inference.scorer import Scorer
from ..model.settings import Settings
from ..notes import is_quiet, notes_on_stderr
from .parser import Parser
from .scoring_arguments import ModelFlags

if TYPE_CHECKING:
    from ..serve.service import Options, Service

logger = logging.getLogger(__name__)
API_KEY = "MIL_API_KEY"
REVIEW_KEY = "MIL_REVIEW_KEY"
ALERT_URL = "MIL_ALERT_URL"
SERVE_EXTRA = ("fastapi_offline", "json5", "prometheus_client", "requests", "standardwebhooks", "uvicorn")


class Description(NamedTuple):
    """What the service says of its model as it starts."""

    fingerprint: str
    computes: str  # the precision and the back end, in words
    settings: Settings


def _parser() -> Parser:
    parser = Parser("serve", __doc__, ModelFlags)
    parser.add_flag("host", default="127.0.0.1", help=f"Any but loopback needs {API_KEY}, or --no_key.")
    parser.add_flag("port", type=int, default=8000, help="0 takes a free one.")
    parser.add_flag("workers", type=int, default=1, help="Processes, each with its own copy of the model.")
    parser.add_flag("allowed_host", action="extend", default=[], help="Names that clients reach it by.")
    parser.add_flag("no_key", action="store_true", help="Let anyone who can reach it use it.")
    parser.add_flag("public_url", default="", help="Its address behind a proxy, with any prefix.")
    parser.add_flag(
        "trusted_proxy",
        type=_network,
        action="append",
        default=[],
        help="An address or a network whose forwarded headers count, or * for any.",
    )
    parser.add_flag(
        "queue", metavar="Q", help="Serve this review queue at /review: a file, or a postgresql:// address."
    )
    parser.add_flag(
        "queue_all",
        action="store_true",
        help="Queue the flagged traffic of every protocol, whatever a client asks, even with doNotStore.",
    )
    parser.add_flag("keep_days", type=float, help="Erase the queue's texts and authors after this many days.")
    parser.add_flag(
        "sample_share", type=float, help="Put about this share of the queued traffic in the audit's sample."
    )
    parser.add_flag(
        "webhook", metavar="URL", help="Send each decision there, signed with MIL_WEBHOOK_SECRET."
    )
    parser.add_flag(
        "alert",
        metavar="URL",
        action="append",
        default=[],
        help=f"A chat to tell of severe messages. Or set {ALERT_URL}.",
    )
    return parser


def run(argv: list[str]) -> None:
    """Run `mil serve` with these arguments."""
    flags, args = _parser().parse(argv)
    _check(args)
    for module in SERVE_EXTRA:
        require_extra(module, "serve")
    from ..serve.metrics import SHARED_FOLDER
    from ..serve.server import listen, serve

    may_be_reached = bool(os.environ.get(API_KEY) or args.no_key)
    with listen(args.host, args.port, may_be_reached) as listener, tempfile.TemporaryDirectory() as folder:
        options = _options(args, flags.model, _address(*listener.getsockname()[:2]), folder)
        if args.workers == 1:
            service = _service(flags, options, 1)
            _introduce(_described(service.scorer), options)
            make_app = partial(_app, service)
        else:
            # In a process of its own, so that this one holds no copy of the model.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                _introduce(pool.submit(_checked_model, flags, is_quiet()).result(), options)
            os.environ[SHARED_FOLDER] = folder
            make_app = partial(_workers_app, flags, options, args.workers, is_quiet())
        serve(make_app, listener, args.workers, args.trusted_proxy)


def _network(text: str) -> str:
    try:
        return text if text == "*" else str(ipaddress.ip_network(text, strict=False))
    except ValueError:
        raise ArgumentTypeError(f"give an address such as 10.0.0.5 or 10.0.0.0/24, not {text!r}.") from None


def _check(args: Namespace) -> None:
    if args.workers < 1:
        raise InputError(f"--workers is 1 or more, not {args.workers}.")
    if args.keep_days is not None and not (args.queue and args.keep_days >= 0):
        raise InputError("--keep_days is a number of days for the texts of a --queue. Give both.")
    if args.sample_share is not None and not (args.queue and 0 < args.sample_share <= 1):
        raise InputError(
            "--sample_share goes with --queue, and is above 0 and up to 1. For one in a thousand, "
            "write 0.001."
        )
    if args.queue_all and not args.queue:
        raise InputError("--queue_all fills a --queue. Give both.")
    if args.public_url and not (os.environ.get(API_KEY) or args.no_key):
        raise InputError(
            f"Others can reach a --public_url, and there is no key. Set {API_KEY}, or pass --no_key."
        )
    if args.webhook and not args.queue:
        raise InputError("--webhook sends the decisions of a --queue. Give both.")
    for flag in ("public_url", "webhook"):
        if (address := getattr(args, flag)) and not (
            address.startswith(("http://", "https://")) and urlsplit(address).hostname
        ):
            raise InputError(f"--{flag} is a whole address, such as https://example.com/mil.")


def _options(args: Namespace, model: str, own_url: str, folder: str) -> "Options":
    """Gather the service's options, and check them all before any worker starts."""
    from ..serve.alerts import notifier
    from ..serve.service import Options
    from ..serve.webhook import SECRET, signer

    options = Options(
        model=model,
        allowed_hosts=[args.host, *args.allowed_host],
        public_url=args.public_url.rstrip("/"),
        own_url=own_url,
        api_key=os.environ.get(API_KEY),
        review_key=os.environ.get(REVIEW_KEY, ""),
        queue=args.queue,
        queue_all=args.queue_all,
        keep_days=args.keep_days,
        sample_share=args.sample_share,
        webhook=args.webhook,
        webhook_secret=os.environ.get(SECRET, ""),
        alerts=[*args.alert, *os.environ.get(ALERT_URL, "").split()],
        shared_folder=folder,
    )
    # Both of these refuse a secret or an address that they can't use.
    if options.webhook:
        signer(options.webhook_secret)
    for address in options.alerts:
        notifier(address)
    if options.queue:
        _open_queue(options.queue, options)
    return options


def _open_queue(queue: str, options: "Options") -> None:
    """Check that reviewers can sign in to the queue, and that it can be written."""
    from ..review.db.accounts import SignIns
    from ..review.db.database import Database
    from ..review.db.figures import sample_share, set_sample_share

    has_key = options.review_key not in ("", options.api_key)
    exists = "://" in queue or os.path.exists(queue)
    if not has_key and not (exists and SignIns(Database(queue), "").has_accounts()):
        raise InputError(
            f"--queue needs a key of its own, since the API's key travels in URLs. Set {REVIEW_KEY}, or "
            "make accounts with `mil reviewers add`."
        )
    database = Database(queue)
    # --sample_share replaces the share that a lead had set. Without it, that share is written back.
    set_sample_share(database, None if options.sample_share else sample_share(database))


def _service(flags: ModelFlags, options: "Options", workers: int) -> "Service":
    from ..serve.last_policy import LastPolicy
    from ..serve.server import tune_threads
    from ..serve.service import Service

    tune_threads()
    threads = max(usable_cores() // workers, 1)

    def load(policy: str | None) -> Scorer:
        return replace(flags, policy=policy).scorer(threads=threads)

    return Service(LastPolicy(load, flags.policy, options.shared_folder).scorer, options)


def _app(service: "Service") -> Any:
    from ..serve.app import create_app

    return create_app(service)


def _workers_app(flags: ModelFlags, options: "Options", workers: int, quiet: bool) -> Any:
    """Build the app inside one of several worker processes."""
    # SIGHUP would kill a worker that can't yet reload. Windows has no such signal.
    with suppress(AttributeError):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    app = _app(_service(flags, options, workers))
    notes = ExitStack()
    notes.enter_context(notes_on_stderr(quiet))
    app.state.notes = notes  # for as long as the worker lives
    return app


def _checked_model(flags: ModelFlags, quiet: bool) -> Description:
    with notes_on_stderr(quiet):
        return _described(flags.scorer())


def _described(scorer: Scorer) -> Description:
    return Description(scorer.fingerprint, scorer.computes, scorer.settings)


def _address(host: str, port: int) -> str:
    if host in ("0.0.0.0", "::"):
        return f"http://127.0.0.1:{port}"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _introduce(model: Description, options: "Options") -> None:
    from ..serve.openai import lacking

    fingerprint, computes, settings = model
    address = options.own_url
    key = f' -H "Authorization: Bearer ${API_KEY}"' if options.api_key else ""
    lines = [
        f"Serving the model {fingerprint} at {address}, in {computes}. Try it, or open {address}/docs:",
        f"""  curl {address}/v1/predict{key} -d '{{"conversations": [["nice shot", "you clown"]]}}'""",
        "It does NOT detect self-harm, or harm to minors. In OpenAI's protocol these categories are always "
        f"0 and false: {', '.join(lacking(settings))}.",
    ]
    if options.queue_all:
        lines.append(
            "Flagged messages of every protocol are stored, even with doNotStore, and suggestscore is a "
            "decision."
        )
    else:
        lines.append("Perspective's suggestscore feedback is discarded. --queue_all keeps it.")
    if options.queue:
        page = f"{options.public_url or address}/review"
        lines.append(f"The review queue is at {page}. It stores what is sent to it.")
    else:
        lines.append("No message is stored or logged.")
    logger.info("%s", "\n".join(lines))

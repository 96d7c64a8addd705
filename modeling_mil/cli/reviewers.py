"""Give reviewers their own keys to a queue, list them, or remove them."""

import logging

from ..review.db.accounts import add_reviewer, list_reviewers, remove_reviewer
from ..review.db.database import Database
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil reviewers` with these arguments."""
    parser = Parser("reviewers", __doc__, usage="(add NAME [--lead] | remove NAME | list) --queue Q ")
    parser.add_argument("action", choices=("add", "remove", "list"))
    parser.add_argument("name", nargs="?")
    parser.add_flag("lead", action="store_true", help="They can also overrule, and see the team's figures.")
    parser.add_flag("queue", metavar="Q", required=True, help="A file, or a postgresql:// address.")
    [args] = parser.parse(argv)
    if (args.name is None) != (args.action == "list") or (args.lead and args.action != "add"):
        parser.error("`add` and `remove` take a name, and only `add` takes --lead")
    database = Database(args.queue, may_create=args.action == "add")
    if args.action == "add":
        print(add_reviewer(database, args.name, args.lead))
        logger.info(
            "That is the key of %s, and it is not shown again. The shared key no longer opens this queue.",
            args.name,
        )
    elif args.action == "remove":
        remove_reviewer(database, args.name)
        logger.info("%s is removed, and signed out everywhere. Their decisions stay.", args.name)
    else:
        for name, is_lead in list_reviewers(database):
            print(f"{name}\t{'lead' if is_lead else 'reviewer'}")

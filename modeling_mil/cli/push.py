"""Publish a model folder or a built dataset to the Hub, in one commit."""

import logging
from pathlib import Path

from ..hub.publishing import files_to_publish, publish
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil push` with these arguments."""
    parser = Parser("push", __doc__, usage="FOLDER REPO_ID ")
    parser.add_argument("folder", type=Path)
    parser.add_argument("repo_id", help="Such as your-name/your-model.")
    visibility = parser.add_mutually_exclusive_group()
    visibility.add_argument(
        "--private", action="store_const", const=True, help="The default for datasets and adapted models."
    )
    visibility.add_argument("--public", action="store_const", const=False, dest="private")
    parser.add_flag("revision", help="The branch. It is created if need be.")
    parser.add_flag("dry_run", action="store_true", help="List the files, and send nothing.")
    [args] = parser.parse(argv)
    files = files_to_publish(args.folder, args.repo_id)
    sent = {Path(name).parts[0] for name in files}
    if left_out := sorted(path.name for path in args.folder.iterdir() if path.name not in sent):
        logger.info(f"Left out: {', '.join(left_out)}.")
    if args.dry_run:
        print("\n".join(files))
    else:
        print(publish(args.folder, args.repo_id, args.private, args.revision).commit_url)

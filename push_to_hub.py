"""`mil push`, as a script."""

import sys

from modeling_mil.cli import main

if __name__ == "__main__":
    sys.exit(main(["push", *sys.argv[1:]]))

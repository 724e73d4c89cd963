"""The way in to the command. Any Python can run this file, to be told that it is the wrong one."""

import sys

import lilo


def main() -> None:
    if lilo._WRONG_PYTHON:
        print("lilo:", lilo._WRONG_PYTHON, file=sys.stderr)
        sys.exit(2)
    from lilo.cli import app

    app.main()


if __name__ == "__main__":
    main()

"""The entry point. Each child process of a session imports it too, so it loads nothing until it is called."""

import sys

from affectrig.errors import UserError


def main() -> None:
    from affectrig_cli.app import app

    try:
        app(prog_name="affectrig")
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'}: {error.strerror or error}. Mend that and try again.")

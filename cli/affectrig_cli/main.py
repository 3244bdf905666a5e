"""The entry point. Each child process of a session imports it too, so it loads nothing until it is called."""

import io
import sys

from affectrig.errors import UserError


def main() -> None:
    from affectrig_cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a log file on Windows may not take every script
    try:
        app(prog_name="affectrig")
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'}: {error.strerror or error}. Mend that and try again.")

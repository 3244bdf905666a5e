"""The entry point. Every child process of a session imports it too, so it loads nothing until it is called."""

import io
import sys

from affectrig.errors import UserError


def main() -> None:
    """Run the command, and report a user's mistake or a file error as a message without a traceback."""
    from affectrig_cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # on Windows, a log file's encoding may lack some characters
    try:
        app(prog_name="affectrig")
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'}: {error.strerror or error}. Fix that and try again.")

"""The entry point. Every child process of a session imports it too, so it loads nothing until it is called."""

import io
import os
import sys

from affectrig.errors import UserError
from affectrig.libraries import missing_library


def main() -> None:
    """Run the command, and report a user's mistake or a file error as a message without a traceback."""
    for output in (sys.stdout, sys.stderr):
        if isinstance(output, io.TextIOWrapper):  # Windows would write a log file in a code page that lacks characters
            output.reconfigure(encoding=None if output.isatty() else "utf-8", errors="replace")
    os.environ["MPLBACKEND"] = "agg"  # no command shows a plot, and MNE's scalp maps would load Tk or Qt
    try:
        from affectrig_cli.app import app

        # Typer would expand a pattern even in quotes, so the commands do that themselves.
        app(prog_name="affectrig", windows_expand_args=False)
    except UserError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if missing := missing_library(error):
            sys.exit(f"Error: {missing}")
        if isinstance(error, OSError):
            sys.exit(f"Error: {error.filename or 'a file'}: {error.strerror or error}. Fix that and try again.")
        raise

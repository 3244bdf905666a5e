"""Moves and deletes files and folders, also where Windows refuses at first.

It refuses while another program, such as a virus scanner or a sync tool, holds a file for a moment, and it does not
delete a file that is marked read-only.
"""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

PATIENCE_SECONDS = 3


def when_free(action: Callable[[], object]) -> None:
    """Repeat an action for as long as it is refused. After PATIENCE_SECONDS, raise the PermissionError."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            action()
            return
        time.sleep(0.05)
    action()


def move(path: Path, target: Path) -> None:
    """Rename a file or a folder. A file replaces any that has the target's name."""
    when_free(lambda: path.replace(target))


def delete(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it exists."""
    if not os.path.lexists(path):
        return
    status = path.lstat()
    # A junction of Windows looks like a folder, and what lies behind it is not ours.
    is_link = stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == 0xA0000003
    if not is_link and not status.st_mode & stat.S_IWRITE:
        path.chmod(status.st_mode | stat.S_IWRITE)
    if is_folder := stat.S_ISDIR(status.st_mode):
        for inside in () if is_link else list(path.iterdir()):
            delete(inside)
    when_free(path.rmdir if is_folder else path.unlink)


def require_replaceable(path: Path) -> None:
    """Raise a PermissionError if the file is read-only, or another program keeps it from being replaced."""
    when_free(lambda: path.open("r+b").close())
    move(path, path)

"""The list of files that scoring wrote in results/, which distinguishes them from the user's own."""

import json
from pathlib import Path

NAME = ".files.json"


def written_results(folder: Path) -> list[str]:
    """Return the listed files that exist, relative to the results folder."""
    try:
        listed = set(json.loads((folder / NAME).read_bytes()))
    except (OSError, ValueError, TypeError):
        listed = set()
    # Only files found in the folder count, since a list from someone else's study could name any path.
    found = (path.relative_to(folder).as_posix() for pattern in ("*", "*/*") for path in folder.glob(pattern))
    return [name for name in found if name in listed and not (folder / name).parent.is_symlink()]

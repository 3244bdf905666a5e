"""The list of the files that scoring wrote, which tells them from the user's own."""

import json
from pathlib import Path

NAME = ".files.json"


def written_results(folder: Path) -> list[str]:
    try:
        listed = set(json.loads((folder / NAME).read_bytes()))
    except (OSError, ValueError, TypeError):
        listed = set()
    # Looked up, not opened: the list may have come with someone else's study.
    found = (path.relative_to(folder).as_posix() for pattern in ("*", "*/*") for path in folder.glob(pattern))
    return [name for name in found if name in listed and not (folder / name).parent.is_symlink()]

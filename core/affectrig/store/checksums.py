"""Checksums of raw files, by which damage and changes are found later."""

import json
from pathlib import Path

from affectrig.io.copy_names import is_system_file, original_of, own_files
from affectrig.io.files import sha256, write_atomically

NAME = "checksums.json"


def seal(folder: Path, pattern: str = "*.*") -> None:
    """Once only: a later sum would vouch for whatever had happened to the file meanwhile."""
    if not (folder / NAME).exists():
        sums = {path.name: sha256(path) for path in sorted(own_files(folder, pattern))}
        write_atomically(folder / NAME, json.dumps(sums, indent=1).encode())


def sealed_sums(folder: Path) -> dict[str, str] | None:
    """None if it has none. Empty if they cannot be read."""
    if not (folder / NAME).exists():
        return None
    try:
        sums = {Path(name): str(value) for name, value in json.loads((folder / NAME).read_bytes()).items()}
    except (OSError, ValueError, AttributeError):
        return {}
    # Earlier releases also summed Thumbs.db and its like, which change by themselves.
    return {path.name: value for path, value in sums.items() if not (is_system_file(path) or original_of(path))}

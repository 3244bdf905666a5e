"""SHA-256 checksums of raw files, by which damage and later changes are detected."""

import json
from pathlib import Path

from affectrig.io.copy_names import is_system_file, original_files, original_of
from affectrig.io.files import sha256, write_atomically

NAME = "checksums.json"


def seal(folder: Path, pattern: str = "*.*") -> None:
    """Write a folder's checksums, unless it has them. Writing them again would hide any change made since."""
    if not (folder / NAME).exists():
        sums = {path.name: sha256(path) for path in sorted(original_files(folder, pattern))}
        write_atomically(folder / NAME, json.dumps(sums, indent=1).encode())


def sealed_sums(folder: Path) -> dict[str, str] | None:
    """Return a folder's checksums by file name: None if it has none, and an empty dict if they are unreadable."""
    if not (folder / NAME).exists():
        return None
    try:
        sums = {Path(name): str(value) for name, value in json.loads((folder / NAME).read_bytes()).items()}
    except (OSError, ValueError, AttributeError):
        return {}
    # Earlier releases also summed Thumbs.db and its like, which change by themselves.
    return {path.name: value for path, value in sums.items() if not (is_system_file(path) or original_of(path))}

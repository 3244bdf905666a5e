"""Tells affectrig's own file names from those that file managers and sync tools add."""

import json
import re
from pathlib import Path

_SYSTEM_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin"}
_OWN_STEM = (
    r"session|run|journal|checksums|correction-\d+-[0-9a-f]{8}|(?:streams|import|camera(?:_\w+)?)(?:-\d{1,3})?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_OWN_SUFFIXES = (".json", ".jsonl", ".xdf", ".mkv")
# What ownCloud and Google Drive add looks like part of a name, so it is looked for first.
_CONFLICT_MARK = r"_conflict-\d{8}-\d{6}.*|_conf\(\d+\)"


def is_system_file(path: Path) -> bool:
    """Whether it is hidden, or was left by Finder, Explorer, Office or a file server. Such files hold no data."""
    return path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_FILES


def visible_in(folder: Path) -> list[Path]:
    """The files and folders in a folder, without system files. Empty if it does not exist."""
    return sorted(path for path in folder.glob("*") if not is_system_file(path))


def is_named_as_copy(name: str, original: str) -> bool:
    """Whether a name is the original with an addition, such as ' (1)', ' - Copy', ' 2' or OneDrive's '-LAB-PC'."""
    pattern = rf"(.+ )?{re.escape(original)}([^A-Za-z0-9_].*|{_CONFLICT_MARK})?"
    return name != original and bool(re.fullmatch(pattern, name))


def original_of(path: Path) -> Path | None:
    """The raw file of which this one is named as a copy, such as streams.xdf for 'streams (1).xdf', or else None."""
    if path.suffix not in _OWN_SUFFIXES:
        return None
    stems = [*_camera_stems(path.parent), _OWN_STEM] if "camera_" in path.stem else [_OWN_STEM]
    addition = r"(?:[^A-Za-z0-9_]|(?<=streams)_).*"
    match = re.fullmatch(rf"(?:.+ )??({'|'.join(stems)})(?:{addition})?", re.sub(_CONFLICT_MARK, "", path.stem))
    return path.with_stem(match[1]) if match and match[1] != path.stem else None


def _camera_stems(run_folder: Path) -> list[str]:
    """Patterns for the videos of a run's devices, whose names may look like those of copies, as 'left-side' does."""
    try:
        devices = sorted(json.loads((run_folder / "run.json").read_bytes())["rig"]["devices"], key=len, reverse=True)
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [rf"camera_{re.escape(name)}(?:-\d{{1,3}})?" for name in devices]


def own_files(folder: Path, pattern: str) -> list[Path]:
    """The files that match, without system files and copies."""
    return [path for path in folder.glob(pattern) if path.is_file() and not (is_system_file(path) or original_of(path))]

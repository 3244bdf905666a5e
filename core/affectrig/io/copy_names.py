"""Distinguishes affectrig's own files from the system files and copies that file managers and sync tools add."""

import json
import re
from pathlib import Path

_SYSTEM_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin"}
_RAW_STEM = (
    r"session|run|journal|checksums|voice_\d+|correction-\d+-[0-9a-f]{8}|(?:streams|import|camera(?:_\w+)?)(?:-\d{1,3})?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_RAW_SUFFIXES = (".json", ".jsonl", ".xdf", ".mkv", ".wav")
# What ownCloud and Google Drive add looks like part of a name, so it is looked for first.
_CONFLICT_MARK = r"_conflict-\d{8}-\d{6}.*|_conf\(\d+\)"


def is_system_file(path: Path) -> bool:
    """Whether a file is hidden, or was left by Finder, Explorer, Office or a file server."""
    return path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_FILES


def visible_in(folder: Path) -> list[Path]:
    """List a folder's files and subfolders, without system files. The list is empty if the folder does not exist."""
    return sorted(path for path in folder.glob("*") if not is_system_file(path))


def files_below(folder: Path) -> list[Path]:
    """List the files in a folder and its subfolders, without system files and the contents of system folders."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(map(is_system_file, map(Path, path.relative_to(folder).parts))))


def is_named_as_copy(name: str, original: str) -> bool:
    """Whether a name is the original with an addition, such as ' (1)', ' - Copy', ' 2' or OneDrive's '-LAB-PC'."""
    pattern = rf"(.+ )?{re.escape(original)}([^A-Za-z0-9_].*|{_CONFLICT_MARK})?"
    return name != original and bool(re.fullmatch(pattern, name))


def original_of(path: Path) -> Path | None:
    """Return the raw file of which this one is a copy by its name, as 'streams (1).xdf' is of streams.xdf, or None."""
    if path.suffix not in _RAW_SUFFIXES:
        return None
    stems = [*_camera_stems(path.parent), _RAW_STEM] if "camera_" in path.stem else [_RAW_STEM]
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


def original_files(folder: Path, pattern: str) -> list[Path]:
    """List the files that match a glob pattern, without system files and copies."""
    return [path for path in folder.glob(pattern) if path.is_file() and not (is_system_file(path) or original_of(path))]

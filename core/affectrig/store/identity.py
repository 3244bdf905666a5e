"""Identifies the session, run or import in a folder by its contents, whatever the folder is called."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from affectrig.io.copy_names import original_files, visible_in

_RUN_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}|imported")
_HEAD_BYTES = 256


def session_uuid(folder: Path) -> str | None:
    """Return the UUID in a folder's session.json, or None if it cannot be read."""
    try:
        # The UUID comes before the long plan. Reading only the start is quick, and works for a truncated file.
        with (folder / "session.json").open("rb") as file:
            match = re.search(rb'"uuid": ?"([\w-]+)"', file.read(_HEAD_BYTES))
    except OSError:
        return None
    return match[1].decode() if match else _text_in(folder / "session.json", "uuid")


def session_uuids(folder: Path) -> set[str]:
    """Return a session's UUID and those under which other PCs ran parts of it.

    If session.json is unreadable, they are taken from the runs.
    """
    if uuid := session_uuid(folder):
        return {uuid, *(path.stem for path in original_files(folder / "merged", "*.json"))}
    return {uuid for run in visible_in(folder / "runs") if (uuid := session_of_run(run))}


def session_slot(folder: Path) -> int | None:
    """Return the counterbalancing slot in a folder's session.json, or None if it cannot be read."""
    return _read(folder / "session.json").get("slot")


def session_of_run(folder: Path) -> str | None:
    """Return the UUID of the session to which a run belongs, or None if its run.json cannot be read."""
    return _text_in(folder / "run.json", "session_uuid")


def _run_identity(folder: Path) -> str | None:
    """Return a run's UUID. A run from before format 3 is identified by its session and its start time."""
    if not (info := _read(folder / "run.json")):
        return None
    return str(info.get("uuid") or [info.get(key) for key in ("session_uuid", "anchor_utc", "anchor_clock")])


def run_name(folder: Path) -> str | None:
    """Return a run's name without what a sync tool has added to it, or None for any other folder."""
    match = _RUN_NAME.search(folder.name)
    return match[0] if match else None


def run_folders(session_folder: Path) -> dict[Path, list[Path]]:
    """Map the folder of each of a session's runs to the folders that are copies of it."""
    uuids = session_uuids(session_folder)
    found: dict[Path, list[Path]] = {}
    originals: dict[str, Path] = {}
    folders = [folder for folder in visible_in(session_folder / "runs") if folder.is_dir()]
    for folder in sorted(folders, key=lambda folder: (not run_name(folder), len(folder.name))):
        keys = [key for key in (_run_identity(folder), run_name(folder)) if key]
        if not keys or session_of_run(folder) not in {None, *uuids}:
            continue
        if original := next((originals[key] for key in keys if key in originals), None):
            found[original].append(folder)
        else:
            found[folder] = []
            originals |= dict.fromkeys(keys, folder)
    return found


def import_folders(session_folder: Path) -> dict[Path, list[Path]]:
    """Map the folder of each of a session's imports to the folders that are copies of it."""
    found: dict[Path, list[Path]] = {}
    originals: dict[str, Path] = {}
    folders = [folder for folder in visible_in(session_folder / "imports") if folder.is_dir()]
    for folder in sorted(folders, key=lambda folder: (folder.name != import_identity(folder), folder.name)):
        if not (key := import_identity(folder)):
            continue
        if key in originals:
            found[originals[key]].append(folder)
        else:
            found[folder], originals[key] = [], folder
    return found


def import_name(hashes: dict[str, str]) -> str:
    """Return the folder name for imported files with these hashes."""
    return hashlib.sha256("".join(sorted(hashes.values())).encode()).hexdigest()[:12]


def import_identity(folder: Path) -> str | None:
    """Return the name that an import's folder was given, or None for any other folder."""
    if match := re.search(r"[0-9a-f]{12}", folder.name):
        return match[0]
    hashes = _read(folder / "import.json").get("hashes")
    return import_name(hashes) if isinstance(hashes, dict) else None


def fingerprint(uuid: str) -> str:
    """Return the hash that stands for a session in the receipt of a withdrawal. It reveals nothing about it."""
    return hashlib.sha256(uuid.encode()).hexdigest()[:12]


def _text_in(path: Path, key: str) -> str | None:
    value = _read(path).get(key)
    return str(value) if value else None


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}

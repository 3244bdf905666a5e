"""Which session or run a folder holds, whatever the folder is called."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from affectrig.io.copy_names import own_files, visible_in

_RUN_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}|imported")
_HEAD_BYTES = 256


def session_uuid(folder: Path) -> str:
    """The UUID in a folder's session.json, or an empty text if it cannot be read."""
    try:
        # It stands before the plan, which is long, and so is also found in a file that was cut short.
        with (folder / "session.json").open("rb") as file:
            match = re.search(rb'"uuid": ?"([\w-]+)"', file.read(_HEAD_BYTES))
    except OSError:
        return ""
    return match[1].decode() if match else str(_read(folder / "session.json").get("uuid", ""))


def session_uuids(folder: Path) -> set[str]:
    """A session's UUID and those under which other PCs ran parts of it. Without session.json, its runs tell."""
    if uuid := session_uuid(folder):
        return {uuid, *(path.stem for path in own_files(folder / "merged", "*.json"))}
    return {session_of_run(run) for run in visible_in(folder / "runs")} - {""}


def session_slot(folder: Path) -> int | None:
    """The counterbalancing slot in a folder's session.json, or None if it cannot be read."""
    return _read(folder / "session.json").get("slot")


def session_of_run(folder: Path) -> str:
    """The UUID of the session that a run's folder belongs to, or an empty text."""
    return str(_read(folder / "run.json").get("session_uuid", ""))


def run_identity(folder: Path) -> str:
    """A run's UUID. One that has none is known by its session and the moment at which it began."""
    info = _read(folder / "run.json")
    if not info:
        return ""
    return str(info.get("uuid") or [info.get(key) for key in ("session_uuid", "anchor_utc", "anchor_clock")])


def run_name(folder: Path) -> str:
    """The name that a run was given, without what a sync tool has added. Empty for any other folder."""
    match = _RUN_NAME.search(folder.name)
    return match[0] if match else ""


def run_folders(session_folder: Path) -> dict[Path, list[Path]]:
    """One folder for each of a session's runs, with the folders that are copies of it."""
    uuids = session_uuids(session_folder)
    found: dict[Path, list[Path]] = {}
    originals: dict[str, Path] = {}
    folders = [folder for folder in visible_in(session_folder / "runs") if folder.is_dir()]
    for folder in sorted(folders, key=lambda folder: (not run_name(folder), len(folder.name))):
        keys = [key for key in (run_identity(folder), run_name(folder)) if key]
        if not keys or session_of_run(folder) not in {"", *uuids}:
            continue
        if original := next((originals[key] for key in keys if key in originals), None):
            found[original].append(folder)
        else:
            found[folder] = []
            originals |= dict.fromkeys(keys, folder)
    return found


def import_folders(session_folder: Path) -> dict[Path, list[Path]]:
    """One folder for each of a session's imported files, with the folders that are copies of it."""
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
    """The name of the folder for imported files with these hashes."""
    return hashlib.sha256("".join(sorted(hashes.values())).encode()).hexdigest()[:12]


def import_identity(folder: Path) -> str:
    """The name that an import's folder was given. Empty for any other folder."""
    if match := re.search(r"[0-9a-f]{12}", folder.name):
        return match[0]
    hashes = _read(folder / "import.json").get("hashes")
    return import_name(hashes) if isinstance(hashes, dict) else ""


def fingerprint(uuid: str) -> str:
    """Stands for a session in the receipt of a withdrawal, and tells nothing else."""
    return hashlib.sha256(uuid.encode()).hexdigest()[:12]


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}

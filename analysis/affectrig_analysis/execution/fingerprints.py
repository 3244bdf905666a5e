"""Digests of everything that a result depends on: the software, the settings and the files."""

import hashlib
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.resources import files
from pathlib import Path

from affectrig.io.change_time import last_change
from affectrig.io.copy_names import files_below
from affectrig.io.files import sha256
from affectrig_analysis.execution.codec import encode_for_digest

LIBRARIES = ["numpy", "scipy", "pandas", "scikit-learn", "lightgbm", "shap", "torch", "mne", "matplotlib", "bioread"]
LIBRARIES += ["mne-nirs", "nilearn", "pywavelets", "emd", "neurokit2", "cvxopt", "python-picard"]
LIBRARIES += ["av", "opencv-python-headless", "ai-edge-litert", "hmmlearn", "praat-parselmouth"]
SETTLED_SECONDS = 3
"""A file that changed more recently than this could change again without getting a new timestamp."""


def digest(*parts: object) -> str:
    return hashlib.sha256(encode_for_digest(parts)).hexdigest()[:40]


@cache
def library_versions() -> dict[str, str]:
    found = {}
    for name in ("affectrig", *LIBRARIES):
        with suppress(PackageNotFoundError):
            found[name] = version(name).partition("+")[0]
    return found


@cache
def software_digest() -> str:
    """Hash the library versions and affectrig's source, which can change while its version number stays the same."""
    return source_digest(("affectrig", "affectrig_signals", "affectrig_analysis"), tuple(library_versions()))


@cache
def source_digest(packages: tuple[str, ...], libraries: tuple[str, ...]) -> str:
    """Hash only these packages and libraries, for work that should outlast a release that does not change them."""
    folders = [Path(str(files(package))) for package in packages]
    sources = [path for folder in folders for path in folder.rglob("*.*") if path.suffix in (".py", ".jinja", ".R")]
    versions = [library_versions().get(name) for name in libraries]
    return digest(versions, sorted(path.read_text(encoding="utf-8") for path in sources))


class FileDigests:
    """Hashes files by content. A file is not read again while its size, inode and timestamps are unchanged."""

    def __init__(self, known: dict[str, str]):
        self._known = known
        self.seen: dict[str, str] = {}

    def of_folder(self, folder: Path) -> str:
        return digest([(path.relative_to(folder).as_posix(), self.of_file(path)) for path in files_below(folder)])

    def of_file(self, path: Path) -> str:
        try:
            stat, changed = path.stat(), last_change(path)
            state = f"{stat.st_dev}/{stat.st_ino}/{stat.st_size}/{stat.st_mtime_ns}/{changed}"
            content = self._known.get(state) or self.seen.get(state) or sha256(path)
        except OSError:
            return "unreadable"
        if stat.st_ino and changed and time.time() - max(stat.st_mtime, changed / 1e9) > SETTLED_SECONDS:
            self.seen[state] = content
        return content

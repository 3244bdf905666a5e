"""Stores each finished piece of work in a file that is named by the digest of its inputs."""

import zlib
from pathlib import Path
from typing import Any

from affectrig.io.files import write_atomically
from affectrig_analysis.execution.codec import decode, encode
from affectrig_analysis.execution.fingerprints import digest, software_digest


class Cache:
    """The folder results/cache. Each entry has a checksum, and is valid only for the software that wrote it."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._used: set[Path] = set()

    def load(self, key: str, kind: Any) -> Any:
        """Return the entry as an object of the type `kind`, or None if it is missing or damaged."""
        data = self._read(key)
        return None if data is None else decode(data, kind)

    def require(self, key: str, kind: Any) -> Any:
        """Return an entry that was stored earlier in this same scoring, and so must exist."""
        if (value := self.load(key, kind)) is None:
            raise OSError("a finished piece has gone from results/cache")
        return value

    def has(self, key: str) -> bool:
        return self._read(key) is not None

    def store(self, key: str, value: object) -> None:
        self.store_encoded(key, encode(value))

    def store_encoded(self, key: str, data: bytes) -> None:
        write_atomically(self._path(key), (_checksum(data), data))

    def drop_unused(self) -> None:
        """Delete every entry that this scoring did not use, so that no data of a removed session are kept."""
        for path in set(self.folder.iterdir()) - self._used:
            path.unlink(missing_ok=True)

    def _read(self, key: str) -> memoryview | None:
        try:
            data = memoryview(self._path(key).read_bytes())
        except OSError:
            return None
        return data[4:] if data[:4] == _checksum(data[4:]) and data[4:] else None

    def _path(self, key: str) -> Path:
        path = self.folder / digest(software_digest(), key)
        self._used.add(path)
        return path


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)

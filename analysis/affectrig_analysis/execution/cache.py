"""Stores each finished piece of work in a file that is named by the digest of its inputs."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from affectrig.io.files import write_atomically
from affectrig.io.moving import delete
from affectrig_analysis.execution.codec import decode, encode
from affectrig_analysis.execution.fingerprints import digest, software_digest

Value = TypeVar("Value")


class Cache:
    """The folder results/cache. Each entry has a checksum. Its key must cover the software that made it."""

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

    def keep(self, keys: Iterable[str]) -> None:
        """Count these entries as used. A worker wrote them, or they will be needed when a setting changes."""
        self._used.update(map(self._path, keys))

    def drop_unused(self) -> None:
        """Delete every entry that this scoring did not use, so that no data of a removed session are kept."""
        for path in set(self.folder.iterdir()) - self._used:
            delete(path)

    def _read(self, key: str) -> memoryview | None:
        try:
            data = memoryview(self._path(key).read_bytes())
        except OSError:
            return None
        return data[4:] if data[:4] == _checksum(data[4:]) and data[4:] else None

    def _path(self, key: str) -> Path:
        path = self.folder / digest(key)
        self._used.add(path)
        return path


@dataclass
class SessionCache:
    """Keeps one session's cleaned signals, so that a changed window or exclusion does not clean them again."""

    folder: Path
    session_key: str
    used: list[str] = field(default_factory=list)

    def get(self, name: object, kind: type[Value], compute: Callable[[], Value]) -> Value:
        """Return what is stored under this name, or else compute and store it."""
        cache, key = Cache(self.folder), digest(software_digest(), self.session_key, name)
        self.used.append(key)
        value: Value | None = cache.load(key, kind)
        if value is None:
            cache.store(key, value := compute())
        return value


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)

"""A file that grows during a session and survives a kill, a power cut and a full disk."""

import os
import threading
from collections import deque
from pathlib import Path

from affectrig.io.files import sync_file, sync_folder

SYNC_SECONDS = 0.4


class DurableFile:
    """A new file whose writes reach the operating system at once, and the disk within `SYNC_SECONDS`.

    `write` never raises. Data that the disk refuses wait in memory, in order, and are tried again.
    """

    def __init__(self, path: Path):
        self.path = path
        self._write_error = self._sync_error = ""
        self.waiting_bytes = 0
        self._file = path.open("xb", buffering=0)
        self._position = 0
        self._waiting: deque[tuple[int, bytes]] = deque()
        self._lock = threading.Lock()
        self._closing = False
        self._wake = threading.Event()
        self._syncer = threading.Thread(target=self._sync_regularly, daemon=True)
        self._syncer.start()
        sync_folder(path.parent)

    @property
    def error(self) -> str:
        """The current write or sync error, or an empty text. A network drive may accept writes and fail at the sync."""
        return self._write_error or self._sync_error

    def write(self, data: bytes) -> int:
        with self._lock:
            self._waiting.append((self._position, bytes(data)))
            self.waiting_bytes += len(data)
            self._position += len(data)
        self._write_waiting()
        return len(data)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        """Move the write position. The video muxer needs this to fill in its index."""
        self._position = position + (self._position if whence == os.SEEK_CUR else 0)
        return self._position

    def sync(self) -> None:
        self._write_waiting()
        try:
            sync_file(self._file.fileno())
            self._sync_error = ""
        except OSError as error:
            self._sync_error = str(error.strerror)

    def sync_soon(self) -> None:
        """Have the background thread sync now, without making the caller wait for the disk."""
        self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._syncer.join()
        self.sync()
        self._file.close()

    def _write_waiting(self) -> None:
        with self._lock:
            try:
                while self._waiting:
                    position, data = self._waiting[0]
                    self._file.seek(position)
                    written = self._file.write(data)
                    self.waiting_bytes -= written
                    if written < len(data):
                        self._waiting[0] = (position + written, data[written:])
                    else:
                        self._waiting.popleft()
                        self._write_error = ""
            except OSError as error:
                self._write_error = str(error.strerror)

    def _sync_regularly(self) -> None:
        while not self._closing:
            self._wake.wait(SYNC_SECONDS)
            self._wake.clear()
            self.sync()

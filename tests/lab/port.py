"""A pty that stands in for a trigger box, and can be unplugged."""

import os
import select
import threading
import time
from itertools import pairwise, zip_longest


class Port:
    def __init__(self, path):
        self.path = path
        self.received = []
        """Each byte, with the time at which it came."""
        self.plug_in()

    @property
    def data(self):
        return bytes(byte for _, byte in self.received)

    def pulses(self):
        """When each pulse of a code other than 0 began and ended. One that has not ended has None."""
        edges = [
            (time, byte)
            for (_, before), (time, byte) in pairwise([(0, 0), *self.received])
            if bool(before) != bool(byte)
        ]
        return list(zip_longest([time for time, _ in edges[::2]], [time for time, _ in edges[1::2]]))

    def plug_in(self):
        import tty

        self._ours, self.theirs = os.openpty()
        tty.setraw(self.theirs)
        self.path.symlink_to(os.ttyname(self.theirs))
        self._plugged = True
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._reader.join()
            self.path.unlink()
            os.close(self._ours)
            os.close(self.theirs)

    def _read(self):
        while (readable := select.select([self._ours], [], [], 0.05)[0]) or self._plugged:
            if readable:
                self.received += [(time.monotonic(), byte) for byte in os.read(self._ours, 1024)]

"""An OpenBCI Cyton's dongle on a pty, for BrainFlow's own driver to talk to. Its channels carry 20 µV of noise."""

import os
import select
import time

import numpy as np

from tests.lab.port import Port

MICROVOLTS_A_COUNT = 4.5e6 / 24 / (2**23 - 1)


class Cyton(Port):
    _rng = np.random.default_rng(0)

    def _read(self):
        rng, started, sent = self._rng, None, 0
        while self._plugged:
            for command in os.read(self._ours, 64) if select.select([self._ours], [], [], 0.002)[0] else b"":
                if command in b"vd":
                    os.write(self._ours, b"OpenBCI V3 8-16 channel\n$$$")
                started, sent = time.monotonic() if command == ord("b") else None, 0
            while started and sent < (time.monotonic() - started) * 250:
                counts = rng.normal(0, 20 / MICROVOLTS_A_COUNT, 8)
                samples = b"".join(int(count).to_bytes(3, signed=True) for count in counts)
                os.write(self._ours, bytes([0xA0, sent % 256]) + samples + bytes(6) + b"\xc0")
                sent += 1

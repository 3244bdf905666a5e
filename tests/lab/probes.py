"""A photodiode, a key presser and a microphone, each in its own process, on the system's monotonic clock (LSL's too).

Run as python -m tests.lab.probes, with: pixels FOLDER X Y [X Y …], or keys FOLDER X Y, or sound.
"""

import os
import pickle
import select
import subprocess
import sys
import time

import numpy as np

from tests.lab import ROOT, raise_priority
from tests.lab.screen import map_pixels

POLL_SECONDS = 0.0002


class Probe:
    def __init__(self, *arguments, environment=None):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tests.lab.probes", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            env=os.environ | (environment or {}),
        )
        assert self._process.stdout.read(1) == b"!"

    def stop(self):
        return pickle.loads(self._process.communicate()[0])


def photodiode(screen, points):
    """Watches these pixels. `stop` returns each change: its time, and a number whose bits are the lit points."""
    return Probe("pixels", screen.folder, *(round(value) for point in points for value in point))


def responder(screen, point):
    """Presses F at a random time from 0.25 to 0.4 s after the point has lit up, if it is still lit.

    `stop` returns the times of the presses.
    """
    return Probe("keys", screen.folder, *map(round, point), environment={"DISPLAY": screen.display})


def microphone(sound):
    """Records the speaker's output. `stop` returns each sample's time and value."""
    return Probe("sound", environment=sound.environment)


def sound_onsets(times, values, level=0.1, quiet=0.2):
    loud = times[np.abs(values) > level]
    return loud[np.diff(loud, prepend=-np.inf) > quiet]


def _ready():
    raise_priority()
    os.write(1, b"!")


def _stopped(seconds):
    return select.select([0], [], [], seconds)[0]


def _watch_pixels(folder, *coordinates):
    pixels = map_pixels(folder)
    cells = [memoryview(pixels[int(y), int(x), 1:2]) for x, y in zip(coordinates[::2], coordinates[1::2], strict=True)]
    changes = [(0.0, -1)]
    _ready()
    while not _stopped(POLL_SECONDS):
        lit = sum((cell[0] > 127) << bit for bit, cell in enumerate(cells))
        if lit != changes[-1][1]:
            changes.append((time.monotonic(), lit))
    return changes[1:]


def _respond(folder, x, y):
    from Xlib import XK, X, display
    from Xlib.ext import xtest

    connection, cell = display.Display(), memoryview(map_pixels(folder)[int(y), int(x), 1:2])
    key, rng = connection.keysym_to_keycode(XK.XK_f), np.random.default_rng(0)
    was_lit, presses, due = False, [], np.inf
    _ready()
    while not _stopped(POLL_SECONDS):
        if (is_lit := cell[0] > 127) != was_lit:
            was_lit, due = is_lit, time.monotonic() + rng.uniform(0.25, 0.4) if is_lit else np.inf
        if time.monotonic() >= due:
            for kind in (X.KeyPress, X.KeyRelease):
                xtest.fake_input(connection, kind, key)
            presses.append(time.monotonic())
            connection.flush()
            due = np.inf
    return presses


def _listen():
    """The null sink hands on each block when it begins to play it. Median arrivals give the clock."""
    command = "parec -d speaker.monitor --format=float32le --channels=1 --rate=48000 --latency-msec=2"
    recorder = subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    blocks = [(time.monotonic(), os.read(recorder.stdout.fileno(), 1 << 20))]
    _ready()
    while not _stopped(0):
        block = os.read(recorder.stdout.fileno(), 1 << 20)
        blocks.append((time.monotonic(), block))
    recorder.kill()
    data = b"".join(block for _, block in blocks)
    values = np.frombuffer(data[: len(data) // 4 * 4], np.float32)
    starts = np.cumsum([0, *(len(block) / 4 for _, block in blocks[:-1])]) / 48000
    origins = np.array([arrived for arrived, _ in blocks]) - starts
    seconds = np.array_split(np.arange(1, len(blocks)), max(int(starts[-1]), 1))
    knots = [(np.median(starts[second]), np.median(origins[second])) for second in seconds]
    position = np.arange(len(values)) / 48000
    return position + np.interp(position, *np.transpose(knots)), values


if __name__ == "__main__":
    result = {"pixels": _watch_pixels, "keys": _respond, "sound": _listen}[sys.argv[1]](*sys.argv[2:])
    sys.stdout.buffer.write(pickle.dumps(result))

"""A vendor's LSL program, in a process of its own. It uses pylsl directly, and none of affectrig.

A channel called `index` numbers the samples, `truth` holds each one's time on the machine's own clock, and
`light` follows a pixel of the screen. The others carry noise. With `watching`, the first two are the facial muscles
of someone who looks at that screen.
"""

import json
import os
import select
import subprocess
import sys
import time
import uuid

import numpy as np

from tests.lab import ROOT, raise_priority
from tests.lab.responder import feeling, muscle_tone
from tests.lab.screen import map_pixels

LOOPBACK = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1
Interfaces = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
[log]
level = -3
"""


def unique(name):
    """A stream name that no other test uses, since parallel tests share the loopback interface."""
    return f"{name}-{uuid.uuid4().hex[:6]}"


def other_clock(seconds):
    """A command prefix that gives a process a really different monotonic clock, or None where that is not allowed."""
    prefix = [
        "unshare",
        *([] if os.geteuid() == 0 else ["-r"]),
        "-T",
        "--monotonic",
        str(seconds),
        "-f",
        "--kill-child",
    ]
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else None


class Amplifier:
    def __init__(self, name, channels=("corrugator", "zygomaticus", "index"), rate=500, prefix=(), **options):
        self.name = name
        settings = {"name": name, "channels": channels, "rate": rate, "source_id": name} | options
        self._command = [*prefix, sys.executable, "-m", "tests.lab.amplifier", json.dumps(settings)]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT)
        assert self.process.stdout.read(1) == b"!"

    def set(self, state):
        """The state is well, stalled, flat or saturated. The last two affect only the first channel."""
        self.process.stdin.write(f"{state}\n".encode())
        self.process.stdin.flush()

    def close(self):
        self.process.kill()
        self.process.communicate()


def _stream(
    name,
    channels,
    rate,
    source_id,
    state="well",
    unix_time=False,
    clock_shift=0,
    screen=None,
    delay=0,
    format="double64",
    watching=None,
):
    import pylsl

    pylsl.set_config_content(LOOPBACK)
    info = pylsl.StreamInfo(name, "EMG", len(channels), rate, format, source_id)
    info.set_channel_labels(channels)
    info.set_channel_units("microvolts")
    outlet = pylsl.StreamOutlet(info)
    noise = np.random.default_rng(1).normal(0, 10, (20_011, len(channels)))
    pixels = screen and map_pixels(screen)
    seen = watching and map_pixels(watching)
    if screen:
        raise_priority()
    start, sent = pylsl.local_clock(), 0
    os.write(1, b"!")
    while True:
        if select.select([0], [], [], 0.0005 if screen else 0.02)[0]:
            if not (lines := os.read(0, 1024).decode().split()):
                return
            state = lines[-1]
        index = np.arange(sent, int((pylsl.local_clock() - start) * rate))
        sent += len(index)
        if not len(index) or state == "stalled":
            continue
        values, times = noise[index % len(noise)], start + index / rate
        values[:, 0] = {"flat": 0, "saturated": np.clip(1000 * values[:, 0], -4000, 4000)}.get(state, values[:, 0])
        if watching:
            values[:, :2] *= muscle_tone(feeling(seen))
        special = {"index": index, "truth": times - clock_shift, "Counter": index % 128}
        if state == "well":  # with a blink of 0.7 s every 2 s
            special["pupil"] = (4 + noise[index % len(noise), 0] / 1000) * (index / rate % 2 < 1.3)
        if screen:
            special["light"] = values[:, channels.index("light")] + 10.0 * pixels[5, 5, 1]
        for channel in special.keys() & set(channels):
            values[:, channels.index(channel)] = special[channel]
        outlet.push_chunk(values, times[-1] + delay + (time.time() - pylsl.local_clock()) * unix_time)


if __name__ == "__main__":
    _stream(**json.loads(sys.argv[1]))

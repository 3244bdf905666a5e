"""A command's time, and the most memory that it and its children held together."""

import subprocess
import time
from contextlib import suppress

import psutil


def measure(*command):
    start, peak = time.monotonic(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.25) == 0
            return time.monotonic() - start, peak / 1e9

"""A command's time, and the most memory that it and its children held together."""

import os
import subprocess
import time
from contextlib import suppress

import psutil


def measure(*command, poll=0.25):
    start, peak = time.monotonic(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(poll) == 0
            return time.monotonic() - start, peak / 1e9


def cpu_and_memory(*command):
    """Like `measure`, with the CPU seconds of the command and of the children that it waited for."""
    before, gigabytes, after = os.times(), measure(*command, poll=0.03)[1], os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, gigabytes

"""The recorder in a real session, with 64 channels at 10 kHz and a second source on another clock.

Run on an idle machine: scripts/confined python -m benchmarks.recorder [SECONDS]
"""

import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil

from affectrig import Session
from tests.lab.amplifier import Amplifier, other_clock
from tests.lab.screen import VirtualScreen
from tests.lab.session import RunningSession
from tests.lab.studies import make_study

RATE = 10_000
CLOCK_SHIFT = 5000


def main(seconds, folder, stack):
    prefix = other_clock(CLOCK_SHIFT) or sys.exit("This system allows no time namespace.")
    channels = [*(f"E{number}" for number in range(63)), "index"]
    stack.enter_context(closing(Amplifier("large", channels, RATE, format="float32")))
    stack.enter_context(closing(Amplifier("far", ["a", "truth"], 1000, prefix, clock_shift=CLOCK_SHIFT)))
    devices = {"large": {"kind": "eeg", "lsl": "large"}, "far": {"kind": "emg", "lsl": "far"}}
    study = make_study(folder, [{"name": "rest", "trial": [{"stimulus": seconds}]}], {"devices": devices})
    session = RunningSession(study, stack.enter_context(closing(VirtualScreen(folder / "screen"))), "--autopilot")
    stack.callback(session.kill_all)
    session.event("stimulus_on")
    recorders = {name: psutil.Process(session.pid(name)) for name in ("recorder", "spare recorder")}
    readings = {name: [] for name in recorders}
    for _ in range(seconds - 1):
        for name, process in recorders.items():
            readings[name].append((time.monotonic(), sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6))
        time.sleep(0.995)
    ended = session.wait_for("trial_end")["time"]
    session.finish()
    print(f"The quality summary was printed {time.monotonic() - ended:.1f} s after the last trial (target: within 30).")
    shares = []
    for name, values in readings.items():
        clock, used, megabytes = np.transpose(values)
        shares.append((used[-1] - used[0]) / (clock[-1] - clock[0]))
        print(
            f"{name}: {shares[-1]:.1%} of a core; {megabytes[20]:.0f} MB after 20 s, {megabytes[-1]:.0f} MB at the end"
        )
    print(f"Both together: {sum(shares):.1%} of a core (target: under 15%).")
    signals = Session(session.folder).runs()[0].recordings()
    index, far = signals["large"].channel("index"), signals["far"]
    print(f"{len(index):,} samples; {int(np.abs(np.diff(index) - 1).sum())} lost or repeated (target: none).")
    error = 1000 * np.abs(far.times - far.channel("truth")).max()
    print(f"A source whose clock is {CLOCK_SHIFT} s off: worst error {error:.3f} ms (target: within 0.5).")


if __name__ == "__main__":
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        main(int(sys.argv[1]) if sys.argv[1:] else 600, folder, stack)

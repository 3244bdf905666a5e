"""The time from pushing a chunk of EMG to receiving its live estimate over LSL, beside a plain mne-lsl loop.

Run on an idle machine: scripts/confined python -m benchmarks.live
MNE_LSL_PYTHON names an interpreter that has mne-lsl and scikit-learn, if this one has not.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pylsl

from affectrig_analysis.prediction.training import train
from tests.lab import ROOT
from tests.lab.amplifier import LOOPBACK, unique
from tests.lab.screen import VirtualScreen
from tests.lab.session import RunningSession
from tests.lab.steering import earlier_study
from tests.lab.studies import block, make_study

RATE, CHUNK = 1000, 10
SECONDS = int(os.environ.get("SECONDS_MEASURED", 60))


def send_emg(name, pushes):
    """Pushes for ever, and notes each chunk's last timestamp and the time at which it was pushed."""
    info = pylsl.StreamInfo(name, "EMG", 2, RATE, "float32", name)
    info.set_channel_labels(["corrugator", "zygomaticus"])
    info.set_channel_types("emg")
    info.set_channel_units("microvolts")
    outlet, rng, due = pylsl.StreamOutlet(info), np.random.default_rng(0), round(pylsl.local_clock(), 2) + 0.0045
    while True:
        values, due = rng.normal(0, 10, (CHUNK, 2)).astype("f4"), due + CHUNK / RATE
        time.sleep(max(due - pylsl.local_clock(), 0))
        pushes.append((due, pylsl.local_clock()))
        outlet.push_chunk(values, due)


def latencies(name, pushes):
    """In ms, from the push that completed each tick to the arrival of its estimate."""
    inlet, arrivals = pylsl.StreamInlet(pylsl.resolve_byprop("name", name, timeout=60)[0]), []
    while len(arrivals) < 10 * (SECONDS + 3):
        sample, tick = inlet.pull_sample(timeout=30)
        arrivals += [(tick, pylsl.local_clock())] if np.isfinite(sample[0]) else []
    (stamps, pushed), (ticks, arrived) = np.transpose(pushes[:]), np.transpose(arrivals[30:])
    return 1000 * (arrived - pushed[np.searchsorted(stamps, ticks)])


def with_affectrig(folder, name, pushes):
    blocks = [
        {"name": "rest", "practice": True, "trial": [{"stimulus": 4}]},
        block([{"blank": 1}, {"stimulus": 5}], repeat=99),
    ]
    live = {"model": "valence.model", "calibration": "rest", "publish": True}
    study = make_study(folder / "study", blocks, {"devices": {"emg": {"kind": "emg", "lsl": name}}}, live=live)
    train(earlier_study(folder / "earlier", rate=RATE)[0], study.folder / "valence.model", jobs=1)
    with closing(VirtualScreen(folder / "screen")) as screen:
        session = RunningSession(study, screen)
        try:
            session.answer("instructions_on", "sleep", 0.5, "key", "space")
            session.wait_for("estimate", seconds=30)
            return latencies("affectrig-live", pushes)
        finally:
            session.kill_all()


def with_mne_lsl(folder, name, pushes):
    (folder / "lsl_api.cfg").write_text(LOOPBACK)
    command = [
        os.environ.get("MNE_LSL_PYTHON", sys.executable),
        "-m",
        "benchmarks.bare_live",
        name,
        f"{name}-estimates",
    ]
    environment = os.environ | {"LSLAPICFG": str(folder / "lsl_api.cfg")}
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL) as loop:
        try:
            return latencies(f"{name}-estimates", pushes)
        finally:
            loop.kill()


if __name__ == "__main__":
    pylsl.set_config_content(LOOPBACK)
    sys.setswitchinterval(0.0002)
    name, pushes, figures = unique("emg"), [], []
    threading.Thread(target=send_emg, args=(name, pushes), daemon=True).start()
    for title, program in {"affectrig": with_affectrig, "mne-lsl": with_mne_lsl}.items():
        with tempfile.TemporaryDirectory() as folder:
            figures.append(np.percentile(program(Path(folder), name, pushes), (50, 99)))
        print(f"{title:<10} median {figures[-1][0]:.2f} ms, 99th percentile {figures[-1][1]:.2f} ms", flush=True)
    print("ratio {:.2f} and {:.2f} (targets: 10 ms at the 99th percentile, and 0.5)".format(*figures[0] / figures[1]))

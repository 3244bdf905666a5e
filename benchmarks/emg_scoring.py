"""`score` at the EMG paper's size, 50 participants × 5 films at 1000 Hz, beside a plain script."""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from affectrig_experiment.simulation import sessions
from benchmarks.measuring import measure
from tests.lab.studies import COMMAND, block, make_study, write

PARTICIPANTS = 50
FILMS = {150: "negative", 157: "negative", 165: "neutral", 174: "positive", 196: "positive"}


def make(folder, participants):
    trial = [{"fixation": 1}, {"baseline": 10}, "stimulus", {"blank": 10}, "affect_grid", {"rest": [24, 30]}]
    blocks = [block(trial, "films"), {"name": "recall", "recall": "films"}]
    study = make_study(folder, blocks, {"devices": {"emg": {"kind": "emg", "simulated": True}}})
    rows = [f"film{seconds}.mp4,{label},{seconds}" for seconds, label in FILMS.items()]
    write(folder / "manifests" / "films.csv", "\n".join(["file,label,planned_seconds", *rows]))
    add(study, participants)
    return study


def add(study, participants):
    with mock.patch.object(sessions, "SIGNALS", {"emg": sessions.SIGNALS["emg"]}):
        list(sessions.simulate(study, participants))


def export(study, folder):
    """The script gets its data in the quickest form there is, and only up to the last film."""
    for session in study.sessions():
        emg, attempts = session.runs()[0].recordings()["emg"], session.attempts()
        onsets = {a.trial.stimulus_id: np.searchsorted(emg.times, a.onset) for a in attempts if not a.trial.recall}
        traces = [
            pd.DataFrame(a.ratings["valence"], columns=["time", "valence"]).assign(onset=onsets[a.trial.stimulus_id])
            for a in attempts
            if "valence" in a.ratings
        ]
        seconds = pd.concat(traces).astype({"time": int}).groupby(["onset", "time"]).mean()
        write(folder / session.participant / "ratings.csv", seconds.to_csv())
        np.save(folder / session.participant / "emg.npy", emg.samples[: max(onsets.values()) + 200_000])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        study, plain = make(Path(temporary) / "study", PARTICIPANTS), Path(temporary) / "plain"
        export(study, plain)
        times = {name: measure(*COMMAND, "score", study.folder) for name in ("first score", "again, unchanged")}
        add(study, 1)
        times["one more participant"] = measure(*COMMAND, "score", study.folder)
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
        times["plain script"] = measure(sys.executable, Path(__file__).with_name("bare_emg.py"), plain)
    for name, (seconds, gigabytes) in times.items():
        print(f"{name:<22}{seconds:7.1f} s{gigabytes:6.2f} GB")
    print(f"first score / script: {times['first score'][0] / times['plain script'][0]:.2f} (target: 0.5)")
    print(f"again / first: {times['again, unchanged'][0] / times['first score'][0]:.3f} (target: 0.05)")

"""Scores one session of many short trials, and scores many sessions again after one trial is excluded."""

import sys
import tempfile
from pathlib import Path

from affectrig_experiment.simulation.sessions import simulate
from benchmarks.measuring import measure
from tests.lab.studies import COMMAND, FULL_RIG, block, make_study, write

MEASURES = {"frown": {"channels": ["corrugator"], "window": [0, 0.5], "baseline": [-0.5, 0]}}


def long_session(folder, trials):
    trial = [{"baseline": 0.5}, {"stimulus": 0.5}, {"likert": {"name": "valence", "seconds": 0.5}}]
    study = make_study(folder, [block(trial, repeat=trials // 20)], FULL_RIG, 20, scoring={"measures": MEASURES})
    list(simulate(study, 1))


def many_sessions(folder, sessions):
    trial = [{"baseline": 1}, {"stimulus": 2}, {"likert": {"name": "valence"}}]
    rig = {"devices": {kind: {"kind": kind, "simulated": True} for kind in ("emg", "eda")}}
    list(simulate(make_study(folder, [block(trial)], rig, 24, scoring={"measures": MEASURES}), sessions))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else temporary)
        for trials in (200, 2000):
            long_session(study := folder / f"trials-{trials}", trials)
            print("one session of {} trials: {:.1f} s, {:.2f} GB".format(trials, *measure(*COMMAND, "score", study)))
        for sessions in (20, 200):
            many_sessions(study := folder / f"sessions-{sessions}", sessions)
            first = measure(*COMMAND, "score", study)[0]
            write(study / "exclusions.csv", "participant,trial,reason\nsim03,5,a sneeze")
            again = measure(*COMMAND, "score", study)[0]
            print(f"{sessions} sessions: {first:.1f} s, and after one exclusion {again:.1f} s, or {again / first:.0%}")

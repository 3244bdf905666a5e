"""`score` on the EEG and fNIRS paper's study: 12 people × 40 trials, with 199 permutations."""

import tempfile
import time
from pathlib import Path

from affectrig import Study
from affectrig_analysis.features.session_scores import score_session
from affectrig_analysis.features.video.excerpts import VideoTools
from affectrig_experiment.simulation.sessions import simulate
from benchmarks.measuring import measure
from tests.lab.studies import COMMAND, FULL_RIG, affectrig, write

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        affectrig("init", Path(temporary) / "study", "--protocol", "pictures-and-clips")
        write(Path(temporary) / "study" / "rig.yaml", {"format": 1} | FULL_RIG)
        study = Study(Path(temporary) / "study")
        list(simulate(study, 12, effect=0.5))
        seconds, gigabytes = measure(*COMMAND, "score", study.folder)
        print(f"score: {seconds:.0f} s (target: 180) and {gigabytes:.2f} GB (target: 2)")
        sessions, marks = [*study.sessions(), *simulate(study, 12, effect=0.5)], []
        for session in sessions[:1] + sessions:  # the first only loads the libraries
            score_session(session, study.settings.scoring, VideoTools(), [], {})
            marks.append(time.monotonic())
        print("features on one core:", ", ".join(f"{n} people {marks[n] - marks[0]:.0f} s" for n in (6, 12, 24)))

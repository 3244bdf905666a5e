"""Times each command and Python call on a small input and on one ten times larger. Needs data and weights.

Run: scripts/confined python -m benchmarks.commands
"""

import os
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import affectrig
from affectrig.config.stimulus_sets.norms import NAPS, OASIS
from affectrig_analysis import score
from benchmarks.measuring import measure
from benchmarks.review import running_review
from tests.lab import DATA, MODELS
from tests.lab.faces import CLIP, LONDON, TABLES, marked_frames, people
from tests.lab.screen import VirtualScreen
from tests.lab.stimuli import picture
from tests.lab.studies import COMMAND, simulated_devices, write

DEVICES = simulated_devices("eeg", "emg", "ecg")
TRIAL = [{"baseline": 2}, {"stimulus": 3}, {"likert": {"name": "valence"}}, {"rest": 1}]
MEASURES = {"smile": {"channels": "zygomaticus", "baseline": [-1, 0]}, "slowing": {"channels": "ecg"}}


def make_inputs(scale):
    """Write pictures and a text recording into the current folder, in amounts that grow with `scale`."""
    for number in range(30 * scale):
        picture(Path("pictures", ("negative", "positive")[number % 2], f"{number}.png"), (*divmod(number, 256), 9))
    signal = np.random.default_rng(0).normal(0, 20, (180_000 * scale, 2))
    pd.DataFrame(signal, columns=["corrugator", "zygomaticus"]).round(3).to_csv("emg.csv", index=False)
    onsets = np.arange(6, 180 * scale - 6, 6)
    pd.DataFrame({"onset": onsets, "duration": 3, "stimulus": onsets}).to_csv("events.csv", index=False)


def make_study():
    blocks = [{"name": "pictures", "manifest": "manifests/startle.csv", "sample": 30, "trial": TRIAL}]
    write(Path("study/study.yaml"), {"format": 1, "blocks": blocks, "scoring": {"measures": MEASURES, "analyses": []}})
    write(Path("study/rig.yaml"), {"format": 1, "audio": "none", "devices": DEVICES})


def timed(name, *arguments):
    return name, measure(*COMMAND, *name.split(), *arguments, poll=0.05)[0]


def until_review_is_served(study):
    with running_review(study) as (_, _, start):
        return "review", time.perf_counter() - start


def preparation_times(scale):
    """The commands before and around a session. Its trials last 0.1 s each."""
    naps_norms, oasis_norms = DATA / "stimuli" / "naps" / "norms_naps.xls", DATA / "stimuli" / "oasis" / "OASIS.csv"
    for name, pictures, norms in (("naps", NAPS, naps_norms), ("oasis", OASIS, oasis_norms)):
        for norm in pictures.read(norms)[:: 10 // scale]:
            write(Path(name, f"{norm.id}.jpg"), "")
        counts = ("--positive", 6 * scale, "--negative", 6 * scale)
        yield timed(f"stimuli {name}", name, "--norms", norms, *counts, "-o", f"{name}.csv")
    blocks = [{"name": "pictures", "manifest": "../study/manifests/startle.csv", "trial": [{"stimulus": 0.1}]}]
    write(Path("short/study.yaml"), {"format": 1, "blocks": blocks})
    shutil.copy("study/rig.yaml", "short")
    yield timed("trust", "short")
    yield timed("weights")
    with closing(VirtualScreen(Path("screen").absolute())) as screen:
        os.environ["DISPLAY"] = screen.display
        yield timed("rig list")
        yield timed("run", "short", "-p", "01", "--autopilot")
        yield timed("rig test", "short")


def command_times(scale):
    speech = sorted((DATA / "speech-emodb").glob("*.flac"))[: 10 * scale]
    faces = sorted(LONDON.glob("*/*.jpg"))[: 13 * scale]
    emg = ("emg.csv", "--rate", 1000)
    yield timed("init", "study", "--protocol", "startle")
    yield timed("stimuli folder", "pictures", "-o", "study/manifests/startle.csv")
    make_study()
    yield timed("check", "study")
    yield timed("simulate", "study", "--participants", 4 * scale)
    shutil.copytree("study", "copy")
    yield timed("score", "study")
    yield until_review_is_served("study")
    yield timed("power", "study", "--measure", "smile", "--difference", 1)
    yield timed("train", "study", "-o", "valence.model")
    yield timed("predict", "study", "--model", "valence.model", "-o", "predictions.csv")
    yield timed("export", "study", "--bids", "bids")
    yield timed("merge", "study", "copy")
    yield timed("correct", "study", "-p", "sim01", "--device", "emg", "--channels", "1=zygomaticus,2=corrugator")
    yield timed("participants list", "study")
    yield timed("participants add", "copy", 4 * scale)
    yield timed("participants relabel", "copy", "sim02", "other")
    yield timed("participants withdraw", "copy", "sim03", "--yes")
    yield timed("inspect", *emg)
    timed("init", "imported", "--protocol", "imported")
    yield timed("import", "imported", *emg, "-p", "01", "--as", "emg", "--unit", "uV", "--events", "events.csv")
    yield timed("voice", *speech, "-o", "voice.csv")
    yield timed("face", *faces, "-o", "face.csv")
    yield timed("pose", *faces, "-o", "pose.csv")
    yield timed("face-audit", CLIP, "--seconds", scale)


def face_training_times(scale):
    marks = pd.read_csv(marked_frames(Path(), people()[:12]))
    pd.concat([marks] * scale).to_csv("marks.csv", index=False)
    yield timed("face-train points", "marks.csv", "-o", "points.json")
    tracks = [shutil.copy(TABLES / "openface_output.csv", f"track{number}.csv") for number in range(6 * scale)]
    yield timed("face-train units", *tracks, "--rate", 30, "-o", "units.json")
    labels = pd.DataFrame({"participant": np.arange(6 * scale) // 2, "emotion": ["neutral", "happiness"] * 3 * scale})
    labels.assign(file=tracks).to_csv("clips.csv", index=False)
    yield timed("face-train hmms", "clips.csv", "--rate", 30, "-o", "hmms.json")
    units = np.random.default_rng(0).gamma(1, size=(300 * scale, 17))
    coded = pd.DataFrame(units, columns=[f"AU{number:02}_r" for number in range(1, 18)])
    coded.join(pd.concat([labels] * 50, ignore_index=True)).to_csv("coded.csv", index=False)
    yield timed("face-train emotions", "coded.csv", "-o", "emotions.json")


def call_times():
    sessions = affectrig.Study("study").sessions
    calls = {
        "score(), after a correction": lambda: score("study"),
        "sessions(), attempts()": lambda: [session.attempts() for session in sessions()],
        "recordings(), to_mne()": lambda: [s.runs()[0].recordings()["eeg"].to_mne() for s in sessions()],
        "epochs()": lambda: [session.epochs(-0.2, 1, band=(0.1, 30)) for session in sessions()],
        "epochs(), import_epochs()": lambda: [s.import_epochs(s.epochs(-0.2, 1, band=(0.1, 30))) for s in sessions()],
        "read()": lambda: affectrig.read("emg.csv", rate=1000),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        yield name, time.perf_counter() - start


if __name__ == "__main__":
    os.environ["AFFECTRIG_MODELS"] = str(MODELS)
    seconds = {}
    with tempfile.TemporaryDirectory() as temporary:
        for scale in (1, 10):
            (folder := Path(sys.argv[1] if len(sys.argv) > 1 else temporary) / str(scale)).mkdir(parents=True)
            os.chdir(folder)
            make_inputs(scale)
            seconds[scale] = dict(command_times(scale)) | dict(call_times()) | dict(preparation_times(scale))
            seconds[scale] |= dict(face_training_times(scale))
        os.chdir(Path.home())
    print(pd.DataFrame(seconds).assign(ratio=lambda table: table[10] / table[1]).round(1).to_string())

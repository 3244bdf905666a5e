"""Dense EEG beside a plain MNE script: 64 channels at 1000 Hz. The argument is the minutes, 40 by default."""

import sys
import tempfile
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pybv
from scipy import signal

from benchmarks.bare_mne import MEASURES
from benchmarks.measuring import cpu_and_memory
from tests.lab.studies import COMMAND, affectrig, write

RATE, TRIAL_SECONDS = 1000, 8
EPOCHS = "import affectrig, sys; affectrig.Study(sys.argv[1]).session('01').epochs(-0.2, 1, band=(0.1, 30))"


def record(folder, minutes, seed=0):
    """Writes a BrainVision file of bursty 1/f sources, alpha, blinks, line noise and a late positive potential."""
    rng, montage = np.random.default_rng(seed), mne.channels.make_standard_montage("biosemi64")
    places, count = np.array(list(montage.get_positions()["ch_pos"].values())), minutes * 60 * RATE
    times, onsets = np.arange(count) / RATE, np.arange(5, minutes * 60 - 6, TRIAL_SECONDS)

    def around(place, width):
        return np.exp(-np.sum((places - place) ** 2, axis=1) / width**2)

    def bumps(starts, seconds):
        return signal.oaconvolve(np.isin(np.arange(count), starts), np.hanning(round(seconds * RATE)))[:count]

    sources, patterns = [], []
    for _ in range(40):
        bursts = np.exp(0.5 * np.interp(times, np.arange(minutes * 60), rng.normal(size=minutes * 60)))
        sources.append(signal.lfilter([1], [1, -0.97], bursts * rng.normal(size=count)))
        patterns.append(around(rng.choice(places), 0.06))
    sources.append(8 * np.sin(20 * np.pi * times + np.cumsum(rng.normal(0, 0.05, count))))
    sources += [3 * np.sin(100 * np.pi * times), 200 * bumps(rng.choice(count, 15 * minutes), 0.3)]
    sources.append(5 * bumps(onsets[::2] * RATE + 300, 0.8))
    patterns += [
        around(places[28], 0.08),
        rng.uniform(size=64),
        around((0, 0.11, -0.02), 0.09),
        around(places[31], 0.07),
    ]
    values = np.array(patterns, "f4").T @ np.array(sources, "f4") + 2 * rng.standard_normal((64, count), "f4")
    events = np.column_stack([onsets * RATE, 1 + np.arange(len(onsets)) % 2])
    names = montage.ch_names
    pybv.write_brainvision(
        data=1e-6 * values, sfreq=RATE, ch_names=names, fname_base="eeg", folder_out=folder, events=events
    )
    write(folder / "codes.csv", "code,duration,label\n1,4,negative\n2,4,neutral\n")
    return folder / "eeg.vhdr"


def set_measures(study, lpp_end=1):
    common = {"band": [0.1, 30], "baseline": [-0.2, 0]}
    measures = {name: common | {"channels": picks, "window": window} for name, (picks, *window) in MEASURES.items()}
    measures["lpp"]["window"][1] = lpp_end
    scoring = {"analyses": [], "baseline": 2, "reference": "average", "measures": measures}
    write(study / "study.yaml", {"format": 1, "name": "Dense EEG", "imported": True, "scoring": scoring})


def compare(folder, file):
    script = cpu_and_memory(sys.executable, "-m", "benchmarks.bare_mne", file, folder / "script.csv")

    def show(name, *command):
        seconds, gigabytes = cpu_and_memory(*command)
        print(
            f"{name}: {seconds:.1f} CPU s ({seconds / script[0]:.2f}), {gigabytes:.2f} GB ({gigabytes / script[1]:.2f})"
        )

    print(f"the script: {script[0]:.1f} CPU s, {script[1]:.2f} GB. In brackets are the ratios to it.")
    affectrig("init", study := folder / "study", "--protocol", "imported")
    set_measures(study)
    show("inspect", *COMMAND, "inspect", file)
    show("import", *COMMAND, "import", study, "-p", "01", file, "--codes", folder / "codes.csv")
    show("score", *COMMAND, "score", study)
    ours, theirs = pd.read_csv(study / "results/data.csv"), pd.read_csv(folder / "script.csv", index_col=0)
    for name in MEASURES:
        print(f"  {name}: r = {ours[name].corr(theirs[name]):.3f} with the script, in {ours[name].count()} trials")
    set_measures(study, lpp_end=0.8)
    show("score after changing a window", *COMMAND, "score", study)
    write(study / "exclusions.csv", "participant,trial,reason\n01,7,sneezed\n")
    show("score after excluding a trial", *COMMAND, "score", study)
    show("export", *COMMAND, "export", study, "--bids", folder / "bids")
    show("epochs()", sys.executable, "-c", EPOCHS, study)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        compare(Path(temporary), record(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 40))

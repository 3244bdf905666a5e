"""Public recordings from an Emotiv EPOC, at 128 Hz."""

import pandas as pd

from tests.lab import DATA

EPOC = ["AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4"]


def gameemo(name="G2"):
    """Samples × channels of one participant of GAMEEMO, who plays this game."""
    return pd.read_csv(DATA / "eeg" / f"S13{name}AllRawChannels.csv")[EPOC].to_numpy()


def eye_state():
    """Samples × channels of the EEG Eye State recording, which has blinks and four large spikes."""
    return pd.read_csv(DATA / "eeg" / "eye-state.arff", skiprows=19, header=None).to_numpy()[:, : len(EPOC)]

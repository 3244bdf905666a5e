"""The EMG analysis as a lab would script it: one thread, valence only, and participants held out."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from scipy import signal, stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut

RATE = 1000


def windows_of(folder):
    """From emg.npy and a table of each film's onset and one-second ratings."""
    band = signal.butter(4, (20, 400), "bandpass", fs=RATE, output="sos")
    emg = np.abs(signal.sosfiltfilt(band, np.load(folder / "emg.npy"), axis=0))
    for onset, film in pd.read_csv(folder / "ratings.csv").groupby("onset"):
        seconds = emg[onset : onset + len(film) * RATE].reshape(len(film), RATE, 2).mean(axis=1)
        rolling = pd.DataFrame(seconds - emg[onset - 10 * RATE : onset].mean(axis=0)).rolling(10)
        features = pd.concat(
            [getattr(rolling, name)() for name in ("mean", "max", "min", "std", "kurt", "skew")], axis=1
        )
        yield features.set_axis(range(12), axis=1).assign(rating=film["valence"].to_numpy(), who=folder.name).dropna()


if __name__ == "__main__":
    data = pd.concat(part for folder in Path(sys.argv[1]).iterdir() for part in windows_of(folder))
    x, y, fits = data[list(range(12))].to_numpy(), data["rating"].to_numpy(), []
    for train, test in LeaveOneGroupOut().split(x, groups=data["who"]):
        for model in (LinearRegression(), RandomForestRegressor(20, max_depth=6, random_state=0)):
            predicted = model.fit(x[train], y[train]).predict(x[test])
            fits.append((np.mean((predicted - y[test]) ** 2), stats.pearsonr(predicted, y[test]).statistic, model))
    explainer = shap.TreeExplainer(min(fits[1::2], key=lambda fit: fit[0])[2])
    importance, pairs = np.abs(explainer.shap_values(x)).mean(axis=0), explainer.shap_interaction_values(x)
    print(f"{len(y)} windows; forest r = {np.mean([fit[1] for fit in fits[1::2]]):.2f}")

"""Band power against the classes, at each electrode."""

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.data.recording import Samples
from affectrig_analysis.features.eeg.bands import BANDS
from affectrig_analysis.models.classification.inputs import electrodes
from affectrig_analysis.models.classification.labels import VALENCES, Labelled
from affectrig_analysis.models.evaluation.folds import Groups
from affectrig_analysis.models.evaluation.relabelling import null_labellings

LEAST_TRIALS = 8
SWAPS = 1999
MOST_CELLS = 4_000_000


def contrasts(classes: list[str]) -> dict[str, Samples]:
    """The number that each class counts as."""
    if set(classes) <= set(VALENCES):
        return {f"{classes[-1]} against {classes[0]}": np.array([VALENCES.index(name) for name in classes], float)}
    if len(classes) == 2:
        return {f"{classes[0]} against {classes[1]}": np.array([1.0, 0.0])}
    return {f"{name} against the rest": np.eye(len(classes))[place] for place, name in enumerate(classes)}


def band_correlations(labelled: Labelled, bands: pd.DataFrame, recipe: str, seed: int) -> pd.DataFrame:
    """By default within participants, with p from swapping labels between stimuli. The paper pools all trials."""
    used = bands.notna().any(axis=1).to_numpy()
    trials, cells = labelled.trials[used], [(name, band) for band in BANDS for name in electrodes(bands)]
    codes, classes = pd.factorize(trials["class"], sort=True)
    if len(classes) < 2 or len(codes) < LEAST_TRIALS:
        return pd.DataFrame()
    units, values = Groups.of(trials), bands.reindex(columns=[f"{name}_{band}" for name, band in cells])[used]
    groups = units.participants * (recipe != "paper")
    swaps = 0 if recipe == "paper" else min(SWAPS, max(MOST_CELLS // len(codes), 199))
    null, why_no_p = null_labellings(codes, units, "participant", swaps, seed)
    labellings, tables = np.vstack([codes, null]), []
    for name, weights in contrasts(list(classes)).items():
        r, counts = _correlations(weights[labellings], values, groups), values.count().to_numpy()
        if recipe == "paper":
            t = np.abs(r[0]) * np.sqrt(np.maximum(counts - 2, 0) / np.maximum(1 - r[0] ** 2, 1e-12))
            p = 2 * stats.t.sf(t, counts - 2)
        else:
            p = np.where(np.isfinite(r[0]), np.mean(np.abs(r) >= np.abs(r[0]) - 1e-12, axis=0), np.nan)
        tables.append(pd.DataFrame(cells, columns=["electrode", "band"]).assign(contrast=name, r=r[0], n=counts, p=p))
    table = pd.concat(tables, ignore_index=True).dropna(subset=["r", "p"])
    if why_no_p:
        return table.assign(p=np.nan, q=np.nan)
    return table.assign(q=stats.false_discovery_control(table["p"]))


def _correlations(labels: Samples, values: pd.DataFrame, groups: Samples) -> Samples:
    """Labellings × columns, about each group's means over the trials that have that column."""
    known = values.notna().to_numpy(float)
    centred = (values - values.groupby(groups).transform("mean")).fillna(0).to_numpy()
    squares = labels**2 @ known
    for rows in pd.Series(groups).groupby(groups).indices.values():
        squares -= (labels[:, rows] @ known[rows]) ** 2 / np.maximum(known[rows].sum(axis=0), 1)
    product = squares * np.sum(centred**2, axis=0)
    return np.asarray(labels @ centred / np.sqrt(np.where(product > 1e-12, product, np.nan)))

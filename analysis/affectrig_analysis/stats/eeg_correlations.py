"""Correlates EEG band power with the classes, at each electrode and in each band."""

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.data.recording import Samples
from affectrig_analysis.models.classification.inputs import electrodes
from affectrig_analysis.models.classification.labels import VALENCES, LabelledTrials
from affectrig_analysis.models.evaluation.permutation import null_labellings
from affectrig_analysis.models.evaluation.splitters import Groups
from affectrig_analysis.models.recipes import AnalysisRecipe
from affectrig_analysis.stats.comparison import Statistics
from affectrig_signals.eeg.band_power import BANDS

LEAST_TRIALS = 8
MOST_PERMUTATIONS, LEAST_PERMUTATIONS = 1999, 199
MOST_CELLS = 4_000_000
"""A large study gets fewer permutations, so that permutations × trials stays below this."""


def eeg_statistics(labelled: LabelledTrials, bands: pd.DataFrame, recipe: AnalysisRecipe, seed: int) -> Statistics:
    table = band_correlations(labelled, bands, recipe.correlate_within_participants, seed)
    return {f"{labelled.file_name('eeg')}-correlations": table} if len(table) else {}


def band_correlations(labelled: LabelledTrials, bands: pd.DataFrame, within: bool, seed: int) -> pd.DataFrame:
    """Return r, p and the false-discovery-rate q of each contrast, electrode and band.

    With `within`, r is a repeated-measures correlation and p comes from a permutation test. Otherwise the trials of
    all participants are pooled and treated as independent, as in Sun et al. (2020).
    """
    used = bands.notna().any(axis=1).to_numpy()
    trials, cells = labelled.trials[used], [(name, band) for band in BANDS for name in electrodes(bands)]
    codes, classes = pd.factorize(trials["class"], sort=True)
    if len(classes) < 2 or len(codes) < LEAST_TRIALS:
        return pd.DataFrame()
    groups, values = Groups.of(trials), bands.reindex(columns=[f"{name}_{band}" for name, band in cells])[used]
    participants = groups.participants if within else np.zeros_like(groups.participants)
    permutations = min(MOST_PERMUTATIONS, max(MOST_CELLS // len(codes), LEAST_PERMUTATIONS)) if within else 0
    null, why_no_p = null_labellings(codes, groups, "participant", permutations, seed)
    labellings, tables = np.vstack([codes, null]), []
    for name, weights in _contrasts(list(classes)).items():
        r, counts = _correlations(weights[labellings], values, participants), values.count().to_numpy()
        if within:
            p = np.where(np.isfinite(r[0]), np.mean(np.abs(r) >= np.abs(r[0]) - 1e-12, axis=0), np.nan)
        else:
            t = np.abs(r[0]) * np.sqrt(np.maximum(counts - 2, 0) / np.maximum(1 - r[0] ** 2, 1e-12))
            p = 2 * stats.t.sf(t, counts - 2)
        tables.append(pd.DataFrame(cells, columns=["electrode", "band"]).assign(contrast=name, r=r[0], n=counts, p=p))
    table = pd.concat(tables, ignore_index=True).dropna(subset=["r", "p"])
    if why_no_p or labelled.is_steered:
        return table.assign(p=np.nan, q=np.nan)
    return table.assign(q=stats.false_discovery_control(table["p"]))


def _contrasts(classes: list[str]) -> dict[str, Samples]:
    """Return each contrast's name, with the number that it gives each class."""
    if set(classes) <= set(VALENCES):
        return {f"{classes[-1]} against {classes[0]}": np.array([VALENCES.index(name) for name in classes], float)}
    if len(classes) == 2:
        return {f"{classes[0]} against {classes[1]}": np.array([1.0, 0.0])}
    return {f"{name} against the rest": np.eye(len(classes))[place] for place, name in enumerate(classes)}


def _correlations(labels: Samples, values: pd.DataFrame, groups: Samples) -> Samples:
    """Return r as labellings × columns, after removing each group's mean. Each column uses the trials that have it."""
    known = values.notna().to_numpy(float)
    centred = (values - values.groupby(groups).transform("mean")).fillna(0).to_numpy()
    squares = labels**2 @ known
    for rows in pd.Series(groups).groupby(groups).indices.values():
        squares -= (labels[:, rows] @ known[rows]) ** 2 / np.maximum(known[rows].sum(axis=0), 1)
    product = squares * np.sum(centred**2, axis=0)
    return np.asarray(labels @ centred / np.sqrt(np.where(product > 1e-12, product, np.nan)))

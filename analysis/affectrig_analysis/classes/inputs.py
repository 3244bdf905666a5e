"""The sets of features that are compared."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectrig.recording import Samples
from affectrig.settings.scoring import Scoring
from affectrig.timeline import Indices
from affectrig_analysis.classes.labels import Labelled
from affectrig_analysis.cohort_scores import ATTEMPT_KEYS, KEYS, CohortScores

BRAIN = ("eeg", "fnirs")
MAIN_SETS = {
    "eeg": "bands",
    "fnirs": "summary",
    "emg": "log_ratio",
    "eda": "response",
    "ecg": "rate",
    "face": "changes",
}
"""The tables that are inputs by themselves, with the name of their features."""
_COLUMNS = {"emg": "_log_ratio$", "face": "_change$"}


@dataclass(frozen=True)
class Inputs:
    name: str
    features: str
    values: Samples
    """Trials × features, with NaN for the missing."""
    choices: Indices | None = None
    """For each column its group, if a classifier is to choose one group."""
    parts: tuple[str, ...] = ()
    """The inputs that it fuses."""

    @property
    def present(self) -> Samples:
        """The trials that have this signal."""
        return np.asarray(np.isfinite(self.values).any(axis=1))

    @property
    def is_main(self) -> bool:
        return bool(self.parts) or MAIN_SETS.get(self.name) == self.features


def features_of(labelled: Labelled, table: pd.DataFrame, pattern: str = "") -> pd.DataFrame:
    """A row for each labelled trial, and the columns that any of them has."""
    columns = [name for name in table.columns.difference([*KEYS, "simulated"], sort=False) if re.search(pattern, name)]
    joined = labelled.trials[ATTEMPT_KEYS].merge(table[[*ATTEMPT_KEYS, *columns]], "left", ATTEMPT_KEYS)
    values = pd.DataFrame(joined[columns].to_numpy(float, na_value=np.nan), columns=columns)
    return values.where(np.isfinite(values)).dropna(axis=1, how="all")


def gather_inputs(labelled: Labelled, scores: CohortScores, scoring: Scoring) -> tuple[Samples, list[Inputs]]:
    """Which trials have every brain signal, and each set's values on those."""
    tables = {name: features_of(labelled, table, _COLUMNS.get(name, "")) for name, table in scores.features.items()}
    has = {
        name: tables[name].notna().any(axis=1).to_numpy() for name in MAIN_SETS if name in tables and tables[name].size
    }
    brain_has = [has[name] for name in BRAIN if name in has]
    common, some = (join(brain_has or [np.ones(len(labelled.trials), bool)], axis=0) for join in (np.all, np.any))
    can_fuse = 2 * common.sum() >= max((own.sum() for own in brain_has), default=0)
    if not can_fuse:
        scores.skip(labelled.block, "fusion of EEG and fNIRS", "too few trials have both, so each has its own trials")
    common = (common if can_fuse else some) & np.any([np.zeros_like(common), *has.values()], axis=0)
    for who, count in (
        labelled.trials.loc[some & ~common & bool(brain_has), "participant"].value_counts(sort=False).items()
    ):
        reason = f"trials that lack EEG or fNIRS: {count}"
        scores.left_out.append({"participant": who, "block": labelled.block, "what": "classifiers", "reason": reason})
    tables = {name: table[common] for name, table in tables.items() if name.partition("_")[0] in has}
    inputs = [_inputs(name, MAIN_SETS[name], tables[name]) for name in has]
    brain = [one for one in inputs if one.name in BRAIN]
    with_face = [*brain, inputs[-1]] if brain else list(inputs)
    inputs += [_fused(brain)] if len(brain) > 1 and can_fuse else []
    inputs += [_fused(with_face)] if "face" in has and len(with_face) > 1 and can_fuse else []
    for name, table in tables.items():
        modality, _, features = name.partition("_")
        if features and table.size:
            inputs.append(_inputs(modality, features, table))
        for channels in _channel_sets(tables["eeg"], scoring) if modality == "eeg" else []:
            own = [
                column for column in table if _channels_of(column, tables["eeg"]) <= set(map(str.casefold, channels))
            ]
            if own:
                inputs.append(_inputs(f"eeg({','.join(channels)})", features or MAIN_SETS["eeg"], table[own]))
            else:
                scores.skip(labelled.block, f"{labelled.target} from {', '.join(channels)}", "no session has such EEG")
    return common, inputs


def _inputs(name: str, features: str, table: pd.DataFrame) -> Inputs:
    choices = pd.factorize(table.columns.str.extract(r"_modes(\d+)_hoc\d+$")[0])[0] if features == "haf" else None
    return Inputs(name, features, table.to_numpy(float), choices)


def _fused(parts: list[Inputs]) -> Inputs:
    names, features = tuple(part.name for part in parts), "+".join(part.features for part in parts)
    return Inputs("+".join(names), features, np.hstack([part.values for part in parts]), parts=names)


def electrodes(bands: pd.DataFrame) -> list[str]:
    names = [column.removesuffix("_theta") for column in bands if column.endswith("_theta")]
    return [name for name in names if not ("-" in name and set(name.split("-")) <= set(names))]


def _channel_sets(bands: pd.DataFrame, scoring: Scoring) -> list[tuple[str, ...]]:
    sets = [(entry,) if isinstance(entry, str) else entry for entry in scoring.channel_sets]
    each = [(name,) for name in electrodes(bands)]
    return list(dict.fromkeys(one for entry in sets for one in (each if entry[0].lower() == "each" else [entry])))


def _channels_of(column: str, bands: pd.DataFrame) -> set[str]:
    """One electrode, or the two of a pair."""
    owners = [name.removesuffix("theta") for name in bands if name.endswith("_theta") and column.startswith(name[:-5])]
    owner = max(owners, key=len, default=column)[:-1]
    return {owner.casefold()} if owner in electrodes(bands) else set(owner.casefold().split("-"))

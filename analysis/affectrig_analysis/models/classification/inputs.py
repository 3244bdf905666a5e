"""Gathers the feature sets that classifiers are given: each signal, fusions of signals, and subsets of electrodes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.data.electrodes import standard_name
from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig.errors import suggest
from affectrig_analysis.features.cohort_scores import KEYS, Omissions
from affectrig_analysis.features.modalities import BRAIN, BY_NAME
from affectrig_analysis.features.trials import ATTEMPT_KEYS, Row
from affectrig_analysis.models.classification.labels import LabelledTrials


@dataclass(frozen=True)
class Inputs:
    """One feature set that a classifier is given."""

    name: str
    features: str
    values: Samples
    """Trials × features, with NaN for missing values."""
    choices: Indices | None = None
    """Each column's group, if one group of columns is to be selected in each training fold."""
    parts: tuple[str, ...] = ()
    """The names of the feature sets that it joins, if it is a fusion."""

    @property
    def present(self) -> Samples:
        """Whether each trial has this signal."""
        return np.asarray(np.isfinite(self.values).any(axis=1))

    @property
    def is_main(self) -> bool:
        return bool(self.parts) or (self.name in BY_NAME and BY_NAME[self.name].feature_set == self.features)

    def candidates(self) -> list[Samples]:
        """Return the values of each group of columns that can be selected. Most feature sets are a single group."""
        if self.choices is None:
            return [self.values]
        return [self.values[:, self.choices == choice] for choice in range(self.choices.max() + 1)]


def features_of(labelled: LabelledTrials, table: pd.DataFrame, pattern: str = "") -> pd.DataFrame:
    """Return a row for each labelled trial, with the feature columns that match `pattern` and are not all missing."""
    columns = [name for name in table.columns.difference([*KEYS, "simulated"], sort=False) if re.search(pattern, name)]
    joined = labelled.trials[ATTEMPT_KEYS].merge(table[[*ATTEMPT_KEYS, *columns]], "left", ATTEMPT_KEYS)
    values = pd.DataFrame(joined[columns].to_numpy(float, na_value=np.nan), columns=columns)
    return values.where(np.isfinite(values)).dropna(axis=1, how="all")


def gather_inputs(
    labelled: LabelledTrials, features: dict[str, pd.DataFrame], scoring: Scoring, omissions: Omissions
) -> tuple[Samples, list[Inputs]]:
    """Return which trials have any signal, and every feature set on those trials. Losses are added to `omissions`."""
    patterns = {name: modality.feature_columns for name, modality in BY_NAME.items()}
    tables = {name: features_of(labelled, table, patterns.get(name, "")) for name, table in features.items()}
    signals = [name for name in BY_NAME if name in tables and tables[name].size]
    usable = np.zeros(len(labelled.trials), bool)
    for name in signals:
        usable |= tables[name].notna().any(axis=1).to_numpy()
    tables = {name: table[usable] for name, table in tables.items() if name.partition("_")[0] in signals}
    inputs = [_inputs(name, BY_NAME[name].feature_set, tables[name]) for name in signals]
    for parts in _fusions(inputs):
        inputs.append(_fused(parts))
        omissions.left_out += _lost_to_fusion(labelled, labelled.trials["participant"][usable], parts)
    channel_sets = _channel_sets(tables["eeg"], scoring, labelled, omissions) if "eeg" in signals else {}
    for name, table in tables.items():
        modality, _, further = name.partition("_")
        if further and table.size:
            inputs.append(_inputs(modality, further, table))
        for title, channels in channel_sets.items() if modality == "eeg" else []:
            if columns := [column for column in table if _channels_of(column, tables["eeg"]) <= channels]:
                inputs.append(_inputs(title, further or BY_NAME["eeg"].feature_set, table[columns]))
    return usable, inputs


def _inputs(name: str, features: str, table: pd.DataFrame) -> Inputs:
    choices = pd.factorize(table.columns.str.extract(r"_modes(\d+)_hoc\d+$")[0])[0] if features == "haf" else None
    return Inputs(name, features, table.to_numpy(float), choices)


def _fusions(signals: list[Inputs]) -> list[list[Inputs]]:
    """Combine EEG with fNIRS, and the face with the brain signals. Without those, the face joins all other signals."""
    brain = [signal for signal in signals if signal.name in BRAIN]
    face = [signal for signal in signals if signal.name == "face"]
    with_face = [*brain, *face] if brain else list(signals)
    return [parts for parts in (brain, with_face if face else []) if len(parts) > 1]


def _fused(parts: list[Inputs]) -> Inputs:
    """Concatenate the features. A trial that lacks any of the parts counts as missing."""
    names, features = tuple(part.name for part in parts), "+".join(part.features for part in parts)
    values = np.hstack([part.values for part in parts])
    values[~np.all([part.present for part in parts], axis=0)] = np.nan
    return Inputs("+".join(names), features, values, parts=names)


def _lost_to_fusion(labelled: LabelledTrials, participants: pd.Series, parts: list[Inputs]) -> list[Row]:
    present = np.array([part.present for part in parts])
    lost = participants[present.any(axis=0) & ~present.all(axis=0)].value_counts(sort=False)
    keys = {"block": labelled.block, "what": f"classifying {labelled.target} from {'+'.join(p.name for p in parts)}"}
    return [
        keys | {"participant": participant, "reason": f"trials that lack one of these signals: {count}"}
        for participant, count in lost.items()
    ]


def electrodes(bands: pd.DataFrame) -> list[str]:
    """List the electrodes in a table of band powers, without the pairs whose asymmetry it also holds."""
    names = [column.removesuffix("_theta") for column in bands if column.endswith("_theta")]
    return [name for name in names if not ("-" in name and set(name.split("-")) <= set(names))]


def _channel_sets(
    bands: pd.DataFrame, scoring: Scoring, labelled: LabelledTrials, omissions: Omissions
) -> dict[str, set[str]]:
    """Return the lower-case electrodes of each of `scoring.channel_sets`. A set that lacks an electrode is skipped."""
    recorded = {_standard(name): name for name in electrodes(bands)}
    sets: dict[str, set[str]] = {}
    for entry in scoring.channel_sets:
        names = (entry,) if isinstance(entry, str) else entry
        if [name.casefold() for name in names] == ["each"]:
            sets |= {f"eeg({name})": {name.casefold()} for name in recorded.values()}
        elif missing := [name for name in names if _standard(name) not in recorded]:
            reason = f"no trial has EEG from '{missing[0]}'"
            omissions.skip(labelled.block, f"classifying {labelled.target} from {', '.join(names)}", reason)
            omissions.notes.append(
                f"The set [{', '.join(names)}] of scoring.channel_sets was not classified in '{labelled.block}': "
                f"{reason}. {suggest(missing[0], list(recorded.values()))}"
            )
        else:
            sets[f"eeg({','.join(names)})"] = {recorded[_standard(name)].casefold() for name in names}
    return sets


def _standard(electrode: str) -> str:
    return standard_name(electrode).casefold()


def _channels_of(column: str, bands: pd.DataFrame) -> set[str]:
    """Return the electrode that a feature column comes from, or both electrodes of a pair, in lower case."""
    owners = [name.removesuffix("theta") for name in bands if name.endswith("_theta") and column.startswith(name[:-5])]
    owner = max(owners, key=len, default=column)[:-1]
    return {owner.casefold()} if owner in electrodes(bands) else set(owner.casefold().split("-"))

"""The sets of features that are compared."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.data.electrodes import standard_name
from affectrig.data.recording import Samples
from affectrig.data.timeline import Indices
from affectrig.errors import suggest
from affectrig_analysis.features.cohort_scores import ATTEMPT_KEYS, KEYS, CohortScores
from affectrig_analysis.features.trials import Row
from affectrig_analysis.models.classification.labels import Labelled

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
    """Which trials have any signal, and each set's values on those. A set is missing where its signal is."""
    tables = {name: features_of(labelled, table, _COLUMNS.get(name, "")) for name, table in scores.features.items()}
    signals = [name for name in MAIN_SETS if name in tables and tables[name].size]
    usable = np.zeros(len(labelled.trials), bool)
    for name in signals:
        usable |= tables[name].notna().any(axis=1).to_numpy()
    tables = {name: table[usable] for name, table in tables.items() if name.partition("_")[0] in signals}
    inputs = [_inputs(name, MAIN_SETS[name], tables[name]) for name in signals]
    for parts in _fusions(inputs):
        inputs.append(_fused(parts))
        scores.left_out += _lost_to_fusion(labelled, labelled.trials["participant"][usable], parts)
    channel_sets = _channel_sets(tables["eeg"], scoring, labelled, scores) if "eeg" in signals else {}
    for name, table in tables.items():
        modality, _, features = name.partition("_")
        if features and table.size:
            inputs.append(_inputs(modality, features, table))
        for title, channels in channel_sets.items() if modality == "eeg" else []:
            if columns := [column for column in table if _channels_of(column, tables["eeg"]) <= channels]:
                inputs.append(_inputs(title, features or MAIN_SETS["eeg"], table[columns]))
    return usable, inputs


def _inputs(name: str, features: str, table: pd.DataFrame) -> Inputs:
    choices = pd.factorize(table.columns.str.extract(r"_modes(\d+)_hoc\d+$")[0])[0] if features == "haf" else None
    return Inputs(name, features, table.to_numpy(float), choices)


def _fusions(signals: list[Inputs]) -> list[list[Inputs]]:
    """EEG with fNIRS; and the face with the brain signals, or with all others where there are none."""
    brain = [signal for signal in signals if signal.name in BRAIN]
    face = [signal for signal in signals if signal.name == "face"]
    with_face = [*brain, *face] if brain else list(signals)
    return [parts for parts in (brain, with_face if face else []) if len(parts) > 1]


def _fused(parts: list[Inputs]) -> Inputs:
    """A fusion has only the trials that have all of its parts."""
    names, features = tuple(part.name for part in parts), "+".join(part.features for part in parts)
    values = np.hstack([part.values for part in parts])
    values[~np.all([part.present for part in parts], axis=0)] = np.nan
    return Inputs("+".join(names), features, values, parts=names)


def _lost_to_fusion(labelled: Labelled, participants: pd.Series, parts: list[Inputs]) -> list[Row]:
    present = np.array([part.present for part in parts])
    lost = participants[present.any(axis=0) & ~present.all(axis=0)].value_counts(sort=False)
    keys = {"block": labelled.block, "what": f"classifying {labelled.target} from {'+'.join(p.name for p in parts)}"}
    return [
        keys | {"participant": participant, "reason": f"trials that lack one of these signals: {count}"}
        for participant, count in lost.items()
    ]


def electrodes(bands: pd.DataFrame) -> list[str]:
    names = [column.removesuffix("_theta") for column in bands if column.endswith("_theta")]
    return [name for name in names if not ("-" in name and set(name.split("-")) <= set(names))]


def _channel_sets(
    bands: pd.DataFrame, scoring: Scoring, labelled: Labelled, scores: CohortScores
) -> dict[str, set[str]]:
    """Each set's name as an input, with its electrodes in lower case. A set that lacks an electrode is not run."""
    recorded = {_standard(name): name for name in electrodes(bands)}
    sets: dict[str, set[str]] = {}
    for entry in scoring.channel_sets:
        names = (entry,) if isinstance(entry, str) else entry
        if [name.casefold() for name in names] == ["each"]:
            sets |= {f"eeg({name})": {name.casefold()} for name in recorded.values()}
        elif missing := [name for name in names if _standard(name) not in recorded]:
            reason = f"no trial has EEG from '{missing[0]}'"
            scores.skip(labelled.block, f"classifying {labelled.target} from {', '.join(names)}", reason)
            scores.note(
                f"The set [{', '.join(names)}] of scoring.channel_sets was not classified in '{labelled.block}': "
                f"{reason}. {suggest(missing[0], list(recorded.values()))}"
            )
        else:
            sets[f"eeg({','.join(names)})"] = {recorded[_standard(name)].casefold() for name in names}
    return sets


def _standard(electrode: str) -> str:
    return standard_name(electrode).casefold()


def _channels_of(column: str, bands: pd.DataFrame) -> set[str]:
    """One electrode, or the two of a pair."""
    owners = [name.removesuffix("theta") for name in bands if name.endswith("_theta") and column.startswith(name[:-5])]
    owner = max(owners, key=len, default=column)[:-1]
    return {owner.casefold()} if owner in electrodes(bands) else set(owner.casefold().split("-"))

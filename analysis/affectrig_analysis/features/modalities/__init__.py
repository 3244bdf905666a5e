"""The one list of modalities. Scoring, the models, the report and the closing summary all loop over it.

Each modality has an adapter: the module of its name in this package. The adapter defines

- `score(run, contents, results)`, which adds the features of a run's trials to the results;
- `PIPELINES`, if named measures can use its channels: how each of its kinds of channel is cleaned;
- `main_features(table)`, unless its main features are the columns of its table that end in `_change`;
- `unusable_channels(recording, scoring)`, if it judges channels by a whole run: the cause for each bad column;
- `cautions(recording, attempts, scoring)`, if it needs more of a trial than a good signal: sentences for the summary;
- `response_lag(scoring)`, if it is scored beyond the end of a stimulus: by how many seconds;
- `scored_window(attempt, scoring)`, if that is not the stimulus;
- `trial_faults(recording, attempt)`, if only some trials have it: a fault, or None, for each time that it was due.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, NamedTuple

from affectrig.data.channels import Channel, Kind


class MainFeature(NamedTuple):
    """A feature that goes into data.csv and is tested."""

    values: Any
    """A pandas Series, with the rows of the modality's table."""
    meaning: str
    unit: str


@dataclass(frozen=True)
class Modality:
    """A signal that is scored in every trial with no setting, and is an input to the models."""

    name: str
    """It names its table under features/, and its inputs in models.csv."""
    title: str
    """What the report calls it."""
    source: Literal["brain", "body", "face", "behaviour"]
    """Modalities with the same source are also combined in one model."""
    feature_set: str
    """What models.csv calls the features in its table."""
    feature_columns: str = ""
    """A regular expression for the columns that classifiers take. By default they take all."""
    kinds: tuple[Kind, ...] = field(kw_only=True)
    """The kinds of channel that its adapter handles."""

    @property
    def adapter(self) -> ModuleType:
        """It is imported on first use, so that a study does not wait for the libraries of signals that it lacks."""
        return import_module(f"{__name__}.{self.name}")


MODALITIES = (
    Modality("eeg", "EEG", "brain", "bands", kinds=("eeg", "eog")),
    Modality("fnirs", "fNIRS", "brain", "summary", kinds=("fnirs",)),
    Modality("emg", "EMG", "body", "log_ratio", "_log_ratio$", kinds=("emg", "emg-envelope")),
    Modality("eda", "skin conductance", "body", "response", kinds=("eda",)),
    Modality("ecg", "heart rate", "body", "rate", kinds=("ecg", "ppg")),
    Modality("pupil", "pupil size", "body", "dilation", kinds=("pupil",)),
    Modality("face", "face", "face", "changes", "_change$", kinds=("face",)),
    Modality("pose", "body movement", "behaviour", "gestures", "^(?!found)", kinds=("face",)),
    Modality("voice", "voice", "behaviour", "acoustic", "(?<!clipped_share)(?<!snr_db)$", kinds=("voice",)),
)
BY_NAME: dict[str, Modality] = {modality.name: modality for modality in MODALITIES}
BY_KIND: dict[Kind, Modality] = {kind: modality for modality in reversed(MODALITIES) for kind in modality.kinds}
"""The first modality that handles each kind. The face and the body share the camera."""
BRAIN = tuple(modality.name for modality in MODALITIES if modality.source == "brain")


def modalities_of(channels: Iterable[Channel]) -> list[Modality]:
    """Return the modalities that these channels belong to, in the order of the list."""
    kinds = {channel.kind for channel in channels}
    return [modality for modality in MODALITIES if kinds.intersection(modality.kinds)]

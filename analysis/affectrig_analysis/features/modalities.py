"""The one list of modalities. Scoring, the models, the report and the closing summary all loop over it."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from affectrig.data.channels import Kind


@dataclass(frozen=True)
class Modality:
    """A signal that is scored in every trial with no setting, and is an input to the models.

    Functions are named as 'module:function' within this package, and imported only when they are called. So the
    closing summary of a session with no EEG does not wait for MNE to load.
    """

    name: Kind
    """The kind of its channels. It also names its table under features/, and its inputs in models.csv."""
    title: str
    """What the report calls it."""
    source: Literal["brain", "body", "face"]
    """Modalities with the same source are also combined in one model."""
    feature_set: str
    """What models.csv calls the features in its table."""
    adapter: str
    """The function that scores a run. It takes RunTrials, Contents and FeatureResults."""
    feature_columns: str = ""
    """A regular expression for the columns that classifiers take. By default they take all."""
    bad_channels: str | None = None
    """A function from a Recording and the scoring settings to the columns that no trial can use, with the causes."""


MODALITIES = ()
BY_NAME: dict[str, Modality] = {modality.name: modality for modality in MODALITIES}


def resolve(function: str) -> Any:
    """Import a function that a Modality names."""
    return resolve_name(f"{__package__}.{function}")

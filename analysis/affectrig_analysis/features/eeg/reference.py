"""The electrodes that EEG is referenced to."""

from affectrig.config.measures import AVERAGE
from affectrig.data.measure_channels import UnmeasurableError, reference_columns
from affectrig.data.recording import Recording
from affectrig_analysis.features.eeg.bad_channels import bad_channels, scalp_columns


def good_scalp_columns(recording: Recording) -> list[int]:
    return [column for column in scalp_columns(recording) if column not in bad_channels(recording)]


def columns_of_reference(recording: Recording, reference: tuple[str, ...]) -> list[int]:
    if reference != (AVERAGE,):
        return reference_columns(recording.channels, reference)
    if len(columns := good_scalp_columns(recording)) < 2:
        raise UnmeasurableError("an average reference needs two good electrodes or more")
    return columns


def reference_in_words(recording: Recording, reference: tuple[str, ...]) -> str:
    if reference == (AVERAGE,):
        return "re-referenced to the average of the good scalp electrodes"
    if reference:
        names = [recording.channels[column].name for column in reference_columns(recording.channels, reference)]
        return f"re-referenced to {'the mean of ' if len(names) > 1 else ''}{' and '.join(names)}"
    if any(channel.kind == "eeg" and channel.unreferenced for channel in recording.channels):
        return "left without a reference, as it was recorded"
    return "left against the amplifier's own reference"

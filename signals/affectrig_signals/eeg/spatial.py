"""Cleans only the few channels that a measure needs, however dense the montage is.

Ocular correction, interpolation and re-referencing are linear, so each cleaned channel is a weighted sum of the raw
ones. The sum is taken first, and then only it is filtered.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from affectrig.config.measure_channels import FEWEST_TO_INTERPOLATE_FROM
from affectrig.data.channels import Channel
from affectrig.data.mne_raw import mne_info
from affectrig.data.recording import Recording, Samples
from affectrig_signals.eeg.bad_channels import bad_channels, scalp_columns
from affectrig_signals.eeg.filtering import ChannelSteps, filter_eeg, may_hold_artifacts
from affectrig_signals.eeg.ocular import OcularCorrection

MAX_SHARE_INTERPOLATED = 0.25
_HEAD_CENTRE = (0.0, 0.0, 0.04)
"""In metres. It is MNE's default for a head that was not digitised."""
_ROWS_AT_ONCE, _SUMS_AT_ONCE = 5000, 8


@dataclass
class _Shared:
    """The work on one recording that several measures can share."""

    needs_own_filter: dict[int, bool] = field(default_factory=dict)
    filtered: dict[tuple[ChannelSteps, bytes], Samples] = field(default_factory=dict)
    """Each sum that was filtered, by its steps and weights."""
    timing: dict[ChannelSteps, Recording] = field(default_factory=dict)


_shared: WeakKeyDictionary[Recording, _Shared] = WeakKeyDictionary()


def interpolation_weights(recording: Recording, columns: Sequence[int]) -> dict[int, Samples]:
    """For each bad one of these columns that can be interpolated, the weights of MNE's spherical splines."""
    names, bad = [channel.name for channel in recording.channels], bad_channels(recording)
    scalp = scalp_columns(recording)
    if not bad.keys() & set(columns) or len(bad) > MAX_SHARE_INTERPOLATED * len(scalp):
        return {}
    info = mne_info([replace(recording.channels[column], unit="uV") for column in scalp], recording.rate)[0]
    placed = [column for column, entry in zip(scalp, info["chs"], strict=True) if np.isfinite(entry["loc"][0])]
    if len(set(placed) - bad.keys()) < FEWEST_TO_INTERPOLATE_FROM:
        return {}
    import mne

    identity = mne.io.RawArray(np.eye(len(names))[scalp], info, verbose="error").pick([names[n] for n in placed])
    identity.info["bads"] = [names[column] for column in placed if column in bad]
    rows = identity.interpolate_bads(origin=_HEAD_CENTRE, verbose="error").get_data()
    return {column: row for column, row in zip(placed, rows, strict=True) if column in bad and column in columns}


def cleaning_weights(
    recording: Recording,
    columns: Sequence[int],
    reference_columns: Sequence[int] = (),
    interpolated: Mapping[int, Samples] | None = None,
    correction: OcularCorrection | None = None,
) -> Samples:
    """Columns × the recording's channels: the weights that give each of these columns after cleaning."""
    identity = np.eye(len(recording.channels))
    weights = np.array([(interpolated or {}).get(column, identity[column]) for column in columns])
    if reference_columns:
        weights -= identity[list(reference_columns)].mean(axis=0)
    return weights - weights @ correction.topography @ correction.unmixing if correction else weights


def filter_sums(recording: Recording, weights: Samples, names: Sequence[str], steps: ChannelSteps) -> Recording:
    """Applies the steps to weighted sums of the channels in µV. No sum is filtered twice.

    A channel with missing samples or a large artifact is filtered by itself, where those can still be cut out.
    """
    shared, identity = _shared.setdefault(recording, _Shared()), np.eye(weights.shape[1])
    apart = [int(n) for n in np.flatnonzero(weights.any(axis=0)) if _needs_own_filter(recording, int(n), shared)]
    together = weights.copy()
    together[:, apart] = 0
    wanted = {row.tobytes(): row for row in (*together, *identity[apart])}
    new = [row for key, row in wanted.items() if (steps, key) not in shared.filtered]
    for group in (new[first : first + _SUMS_AT_ONCE] for first in range(0, len(new), _SUMS_AT_ONCE)):
        shared.timing[steps] = filter_eeg(_sums(recording, np.array(group)), range(len(group)), steps)[0]
        for row, values in zip(group, shared.timing[steps].samples.T, strict=True):
            shared.filtered[steps, row.tobytes()] = values
    samples = np.array([shared.filtered[steps, row.tobytes()] for row in together])
    for column in apart:
        samples += weights[:, [column]] * shared.filtered[steps, identity[column].tobytes()]
    unit = "uV" if all(recording.channels[n].microvolts for n in np.flatnonzero(weights.any(axis=0))) else ""
    return replace(shared.timing[steps], samples=samples.T, channels=[Channel(name, "eeg", unit) for name in names])


def _needs_own_filter(recording: Recording, column: int, shared: _Shared) -> bool:
    if column not in shared.needs_own_filter:
        values, factor = recording.samples[:, column], recording.channels[column].microvolts or 1
        shared.needs_own_filter[column] = may_hold_artifacts(values, recording.rate, factor)
    return shared.needs_own_filter[column]


def _sums(recording: Recording, weights: Samples) -> Recording:
    """The weighted sums as a recording. A single channel's missing samples must not reach the other sums."""
    dtype = np.result_type(recording.samples, np.float32)
    scaled = (weights * [channel.microvolts or 1 for channel in recording.channels]).astype(dtype)
    samples, is_single = np.empty((len(weights), len(recording.times)), dtype), np.count_nonzero(weights, axis=1) == 1
    for row in np.flatnonzero(is_single):
        (column,) = np.flatnonzero(weights[row])
        samples[row] = recording.samples[:, column] * scaled[row, column]
    used = np.flatnonzero(weights[~is_single].any(axis=0))
    for part in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(recording.times), _ROWS_AT_ONCE)):
        samples[~is_single, part] = scaled[~is_single][:, used] @ recording.samples.T[used, part]
    return replace(recording, samples=samples.T, channels=[Channel("sum", "eeg", "uV")] * len(weights))

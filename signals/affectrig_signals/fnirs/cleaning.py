"""The fNIRS pipeline, which turns a recording into filtered haemoglobin.

Bad optodes are dropped first. Each gap-free segment is then converted to haemoglobin, freed of the scalp signal if
there are short-separation channels, filtered, and optionally reduced to one independent component.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property

import mne
import numpy as np

from affectrig.data.optodes import ASSUMED_SPACING_MM, USUAL_PATH_FACTOR, Optode, optodes_of, short_separation
from affectrig.data.recording import Recording, Samples, Times
from affectrig_signals.fnirs.haemoglobin import even_times, to_haemoglobin
from affectrig_signals.fnirs.quality import find_bad_optodes, usable_segments
from affectrig_signals.fnirs.response import Spans, expected_response

RESPONSE_BAND_HZ = (0.01, 0.2)
SECONDS_PER_DRIFT_DEGREE = 300


@dataclass(frozen=True)
class FnirsParameters:
    """The parameters of `clean_fnirs`."""

    min_coupling: float | None = 0.5
    """Optodes with a lower scalp coupling index are dropped. None skips this check."""
    correct_motion: bool = True
    spacing_mm: float = ASSUMED_SPACING_MM
    """The source–detector distance of the optodes for which the recording states none."""
    path_factor: float = USUAL_PATH_FACTOR
    band_hz: tuple[float | None, float] = RESPONSE_BAND_HZ
    """The filter's pass band. With None as its lower edge, the filter is a low-pass."""
    ica: bool = False
    """Whether to keep only the independent component that best follows the expected response."""


@dataclass(frozen=True)
class HaemoglobinSegment:
    """One gap-free segment of a cleaned recording. Concentrations are in µM, as optodes × (HbO, HbR) × samples."""

    times: Times
    """Evenly spaced times on the recording's clock."""
    unfiltered: Samples
    filtered: Samples
    missing: Samples
    """Optodes × samples. True where the light was lost or saturated, and the value is interpolated."""
    stimuli: Spans

    @cached_property
    def detrended(self) -> Samples:
        """An alternative to `filtered` for long stimuli, whose responses a high-pass would shrink by up to 40%.

        A polynomial drift is subtracted before a low-pass. It is fitted together with a response to each stimulus, so
        that it does not absorb them.
        """
        times = self.times
        seconds, rows = times[-1] - times[0], self.unfiltered.reshape(-1, len(times))
        stimuli = [(onset, offset) for onset, offset in self.stimuli if times[0] < offset and onset < times[-1]]
        degree = min(2 + int(seconds / SECONDS_PER_DRIFT_DEGREE), max(len(stimuli), 1))
        drifts = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(times)), degree)
        design = np.column_stack([drifts, *(expected_response(times, *span) for span in stimuli)])
        residual = rows - (drifts @ np.linalg.lstsq(design, rows.T)[0][: degree + 1]).T
        return _filter(residual, (len(times) - 1) / seconds, None, RESPONSE_BAND_HZ[1]).reshape(self.unfiltered.shape)


@dataclass(frozen=True)
class CleanedFnirs:
    """A recording's cleaned haemoglobin, and what was removed from it."""

    optodes: list[Optode]
    """The good optodes that measure the brain, in the order of the segments' first axis."""
    faults: dict[str, str]
    """The reason why each bad optode was dropped, by its name."""
    segments: list[HaemoglobinSegment]
    median_coupling: float
    """The median scalp coupling index of `optodes`, or NaN if it was not used."""
    short_channels: list[str]
    """The names of the short-separation pairs that were regressed out."""


def clean_fnirs(recording: Recording, stimuli: Spans, parameters: FnirsParameters) -> CleanedFnirs:
    """Runs the pipeline. `stimuli` must list every stimulus, whatever its condition, so that none is favoured."""
    optodes, (faults, coupling) = optodes_of(recording.channels), find_bad_optodes(recording, parameters.min_coupling)
    good, short_names = [optode for optode in optodes if optode.name not in faults], short_separation(optodes)
    long = [optode for optode in good if optode.name not in short_names]
    short = [optode for optode in good if optode.name in short_names]
    usable = usable_segments(recording) if long else []
    segments = [_clean_segment(recording, segment, long, short, stimuli, parameters) for segment in usable]
    indices = [coupling[optode.name] for optode in long if optode.name in coupling]
    median_coupling = float(np.median(indices)) if indices else np.nan
    return CleanedFnirs(long, faults, segments, median_coupling, [optode.name for optode in short])


def _clean_segment(
    recording: Recording,
    segment: slice,
    long: list[Optode],
    short: list[Optode],
    stimuli: Spans,
    parameters: FnirsParameters,
) -> HaemoglobinSegment:
    def convert(optode: Optode) -> tuple[Samples, Samples]:
        spacing = optode.channel.spacing_mm or parameters.spacing_mm
        return to_haemoglobin(optode, recording, segment, spacing, parameters.path_factor, parameters.correct_motion)

    times = even_times(recording, segment)
    rate = (len(times) - 1) / (times[-1] - times[0])
    unfiltered, missing = map(np.array, zip(*map(convert, long), strict=True))
    expected = np.zeros(len(times))
    if short or parameters.ica:
        expected = sum((expected_response(times, *span) for span in stimuli), expected)
    if short:
        scalp = np.array([convert(optode)[0] for optode in short])
        nearest = np.array([scalp[_nearest_short_channels(optode, short)].mean(axis=0) for optode in long])
        unfiltered = _regress_out_scalp(unfiltered, nearest, expected, rate)
    filtered = _filter(_centre(unfiltered), rate, *parameters.band_hz)
    if parameters.ica:
        filtered = np.stack([_best_component(filtered[:, signal], expected) for signal in (0, 1)], axis=1)
    return HaemoglobinSegment(times, unfiltered, filtered, missing, stimuli)


def _centre(values: Samples) -> Samples:
    return np.asarray(values - values.mean(axis=-1, keepdims=True))


def _filter(values: Samples, rate: float, low: float | None, high: float) -> Samples:
    """A zero-phase FIR filter along the last axis. MNE's default transition band would let the pulse through."""
    return np.asarray(mne.filter.filter_data(values, rate, low, high, h_trans_bandwidth=high, verbose="error"))


def _nearest_short_channels(optode: Optode, short: list[Optode]) -> list[int]:
    """The indices of the short pairs that share the optode's source or detector, or of all if none does."""
    ends = set(optode.name.split("_"))
    return [index for index, pair in enumerate(short) if ends & set(pair.name.split("_"))] or list(range(len(short)))


def _regress_out_scalp(values: Samples, scalp: Samples, expected: Samples, rate: float) -> Samples:
    """Short-separation regression. `values` and `scalp` are both optodes × (HbO, HbR) × samples.

    The scalp signal's weight is fitted in the response's band, with the expected response as a covariate, so that the
    response is not removed with it.
    """
    in_band, scalp_in_band, response = (
        _filter(_centre(signal), rate, *RESPONSE_BAND_HZ) for signal in (values, scalp, expected)
    )
    weights = np.zeros(values.shape[:2])
    for index in np.ndindex(weights.shape):
        design = np.column_stack([scalp_in_band[index], response, np.ones(len(response))])
        # If the scalp signal is collinear with the expected response, it is fitted without that covariate.
        if np.linalg.matrix_rank(design / np.maximum(np.linalg.norm(design, axis=0), 1e-30), tol=0.1) < 3:
            design = design[:, [0, 2]]
        weights[index] = np.linalg.lstsq(design, in_band[index])[0][0]
    return np.asarray(values - weights[..., None] * scalp)


def _best_component(values: Samples, expected: Samples) -> Samples:
    """Reconstructs optodes × samples from the independent component that has the highest t against `expected`.

    Picard-O finds the same solutions as FastICA, which on these slow signals often fails to converge, and then gives
    another result on each processor.
    """
    from picard import picard

    rank = int(np.linalg.matrix_rank(_centre(values)))
    if rank < 2 or not expected.std():
        return values
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        whitening, rotation, sources = picard(values, n_components=rank, tol=1e-9, max_iter=2000, random_state=0)
    # The t value rises with the correlation, and a component's sign is arbitrary.
    best = int(np.abs(np.corrcoef(expected, sources)[0, 1:]).argmax())
    return np.outer(np.linalg.pinv(rotation @ whitening)[:, best], sources[best])

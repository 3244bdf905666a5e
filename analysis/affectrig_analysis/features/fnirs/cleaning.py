"""A recording's optodes to cleaned haemoglobin, a segment at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affectrig.config.scoring import Scoring
from affectrig.data.optodes import Optode, optodes_of, short_separation
from affectrig.data.recording import Recording, Samples, Times
from affectrig_analysis.features.fnirs.haemoglobin import Converted, convert, even_times
from affectrig_analysis.features.fnirs.optodes import bad_optodes, scored_segments
from affectrig_analysis.features.fnirs.response import (
    best_component,
    expected_response,
    filtered,
    filtered_for_long_stimuli,
    without_scalp,
)


@dataclass(frozen=True)
class Stretch:
    times: Times
    """Evenly spaced."""
    unfiltered: Samples
    micromolar: Samples
    """Optodes × HbO and HbR × samples."""
    missing: Samples
    """Optodes × samples."""
    shown: list[tuple[float, float]]

    @cached_property
    def for_long_stimuli(self) -> Samples:
        return filtered_for_long_stimuli(self.unfiltered, self.times, self.shown)


@dataclass(frozen=True)
class Cleaned:
    optodes: list[Optode]
    """The sound ones that measure the brain."""
    faults: dict[str, str]
    stretches: list[Stretch]
    coupling: float
    """Their median index, or NaN if it could not be judged."""
    short: list[str]
    """The short-separation pairs that were regressed out."""


def clean(recording: Recording, shown: list[tuple[float, float]], scoring: Scoring) -> Cleaned:
    """`shown` has every stimulus, whatever its label."""
    optodes, (faults, coupling) = optodes_of(recording.channels), bad_optodes(recording, scoring.recipe)
    sound, short_names = [optode for optode in optodes if optode.name not in faults], short_separation(optodes)
    long = [optode for optode in sound if optode.name not in short_names]
    short = [optode for optode in sound if optode.name in short_names]

    def converted(optode: Optode, segment: slice) -> Converted:
        spacing = optode.channel.spacing_mm or scoring.spacing_mm
        return convert(optode, recording, segment, spacing, scoring.path_factor, scoring.mends_motion)

    stretches = []
    for segment in scored_segments(recording) if long else []:
        times, parts = even_times(recording, segment), [converted(optode, segment) for optode in long]
        unfiltered, rate = np.array([part.micromolar for part in parts]), (len(times) - 1) / (times[-1] - times[0])
        if short or scoring.recipe == "paper":
            expected = np.sum([np.zeros(len(times)), *(expected_response(times, *span) for span in shown)], axis=0)
        if short:
            scalp = np.array([converted(optode, segment).micromolar for optode in short])
            nearest = np.array([scalp[_nearest(optode, short)].mean(axis=0) for optode in long])
            unfiltered = without_scalp(unfiltered, nearest, expected, rate)
        values = filtered(unfiltered, rate, scoring.recipe)
        if scoring.recipe == "paper":
            values = np.stack([best_component(values[:, kind], expected) for kind in (0, 1)], axis=1)
        stretches.append(Stretch(times, unfiltered, values, np.array([part.missing for part in parts]), shown))
    kept = [coupling[optode.name] for optode in long if optode.name in coupling]
    return Cleaned(long, faults, stretches, float(np.median(kept)) if kept else np.nan, [o.name for o in short])


def _nearest(optode: Optode, short: list[Optode]) -> list[int]:
    """The short pairs that share its source or its detector; if none does, all."""
    ends = set(optode.name.split("_"))
    return [place for place, other in enumerate(short) if ends & set(other.name.split("_"))] or list(range(len(short)))

"""What the report draws of an event-related potential: its whole waveform, and its size at every electrode."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import ndimage

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.data.electrodes import is_site
from affectrig.data.recording import Samples
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.sources import Source, covering
from affectrig_analysis.features.measures.values import combined_channels, locate_window
from affectrig_analysis.features.modalities.eeg_measures import ocular_correction
from affectrig_analysis.features.time_courses import Epoch
from affectrig_signals.eeg.bad_channels import good_scalp_columns
from affectrig_signals.eeg.spatial import cleaning_weights
from affectrig_signals.windows import enclosing_window, window_slice

POINTS, LONGEST_SECONDS, AFTER_SECONDS = 60, 4.0, 0.2
LEAST_ELECTRODES, LARGEST_MICROVOLTS = 8, 100


def erp_displays(name: str, sources: list[Source], attempts: list[Attempt]) -> Iterator[Epoch]:
    """Yield a `course` and a `scalp` epoch for each of these trials, if the measure is an ERP.

    A scalp epoch's second name lists its electrodes.
    """
    measure, run = sources[0].measure, sources[0].run
    if sources[0].channel.kind != "eeg" or measure.statistic == "power" or measure.python or measure.log_ratio:
        return
    if not (measure.window and measure.baseline) or measure.baseline.at not in (None, measure.at):
        return
    first, last = enclosing_window([measure.window, measure.baseline.window])
    edges = np.linspace(first, last + AFTER_SECONDS, POINTS + 1)
    middles = ((edges[1:] + edges[:-1]) / 2).round(6)
    for attempt in attempts if last - first <= LONGEST_SECONDS else []:
        onset, viewing = locate_window(attempt, measure.at, None)[0], run.viewing(attempt)
        window, baseline = ((onset + start, onset + end) for start, end in (measure.window, measure.baseline.window))
        source = covering(sources, (onset + first, onset + last))
        if not measure.bin:
            with suppress(UnmeasurableError):
                times, values = source.cut((onset + edges[0], onset + edges[-1]))
                course = combined_channels(measure, values)
                smoothed = ndimage.uniform_filter1d(course, max(len(course) // POINTS, 1))
                means = np.interp(onset + middles, times, smoothed) - course[window_slice(times, baseline)].mean()
                yield Epoch(viewing, "course", [name], middles, means[None].astype("f4"))
        electrodes, weights = source.once("scalp", partial(_scalp_weights, source))
        if len(electrodes) >= LEAST_ELECTRODES and not measure.minus:
            raw = source.recording
            during, before = (
                raw.samples[window_slice(raw.times, part)].mean(axis=0, dtype=float) for part in (window, baseline)
            )
            change = weights @ np.nan_to_num(during - before)
            change[np.abs(change) > LARGEST_MICROVOLTS] = np.nan
            yield Epoch(viewing, "scalp", [name, " ".join(electrodes)], np.zeros(1), change[None].astype("f4"))


def _scalp_weights(source: Source) -> tuple[list[str], Samples]:
    """The good electrodes with standard positions, and the weights that clean them.

    They are left unfiltered, since filtering a dense montage would double the time of scoring.
    """
    raw = source.recording
    if not (columns := [column for column in good_scalp_columns(raw) if is_site(raw.channels[column].name)]):
        return [], np.zeros(0)
    weights = cleaning_weights(raw, columns, source.reference_columns, None, ocular_correction(source))
    return [raw.channels[column].name for column in columns], weights * [
        channel.microvolts or 0 for channel in raw.channels
    ]

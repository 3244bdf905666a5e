"""Reads SNIRF. MNE reads the samples and the probe, and this module adds the sample times, units and stimuli."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from affectrig.data.recording import Contents, Times
from affectrig.errors import UserError
from affectrig.io.formats.assembly import stamped
from affectrig.io.formats.through_mne import Annotation, events_and_bad_spans, read_with_mne


def read_snirf(path: Path, rate: float | None = None) -> Contents:
    contents = read_with_mne(path)
    (stream,), notes = contents.streams, list(contents.notes)
    with h5py.File(path) as file:
        nirs = file["nirs"]
        seconds = 1e-3 if _text(nirs.get("metaDataTags/TimeUnit")) == "ms" else 1.0
        times = _sample_times(np.ravel(nirs["data1/time"]).astype(float) * seconds, len(stream.times))
        states_unit = bool(_text(nirs.get("data1/measurementList1/dataUnit")))
        stimuli = _stimuli(nirs)
        if "data2" in nirs:
            notes.append(f"{path.name} holds several blocks of data, and only the first was read.")
    if len(times) != len(stream.times) or not np.all(np.diff(times) >= 0) or not times[-1] > times[0]:
        raise UserError("its time vector does not rise with its samples.", "Export it again.", file=path)
    # Where the samples' times are in milliseconds, programs differ in whether those of the stimuli are too.
    if any(stimulus.onset > times[-1] for stimulus in stimuli):
        stimuli = [s._replace(onset=s.onset * seconds, duration=s.duration * seconds) for s in stimuli]
    if beyond := sum(stimulus.onset > times[-1] for stimulus in stimuli):
        notes.append(f"{path.name} may be cut short: {beyond} of its markers lie beyond its last sample.")
    events, bad_spans = events_and_bad_spans([stimulus for stimulus in stimuli if stimulus.onset <= times[-1]])
    channels = [c if states_unit or not c.micromolar else replace(c, unit="") for c in stream.channels]
    recording = replace(stamped(stream.name, times, stream.samples, channels, 0, notes), bad_spans=bad_spans)
    return replace(contents, streams=[recording], events=events, notes=notes, clocks=[])


def _sample_times(stated: Times, samples: int) -> Times:
    """Expand SNIRF's short form, in which the time vector holds only the start and the interval."""
    return stated[0] + stated[1] * np.arange(samples) if len(stated) == 2 and samples > 2 else stated


def _stimuli(nirs: Any) -> list[Annotation]:
    groups = [group for name, group in nirs.items() if name.startswith("stim") and "data" in group]
    return [
        Annotation(round(float(row[0]), 6), float(row[1]), _text(group.get("name")))
        for group in groups
        for row in np.atleast_2d(group["data"])
        if len(row) > 1
    ]


def _text(dataset: Any) -> str:
    values = np.ravel([] if dataset is None else dataset[()])
    return bytes(values[0]).decode(errors="replace") if len(values) else ""

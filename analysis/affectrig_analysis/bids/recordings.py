"""Puts a recording on a regular grid of samples, and writes EEG as BrainVision, EMG as BDF and the rest as tables.

EEG goes straight to pybv, which MNE-BIDS also uses. MNE-BIDS's `write_raw_bids` would round event onsets to samples,
name Brain Products as every device's manufacturer, and write its own versions of the data set's shared files.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import edfio
import numpy as np
import pandas as pd
import pybv

from affectrig.data.channels import Channel
from affectrig.data.recording import Recording, Samples, Times
from affectrig_analysis.bids.files import MISSING, write_json, write_physio, write_tsv

ROWS_AT_ONCE = 10_000
MAX_PADDED_GAP_SECONDS = 60.0
"""After a longer gap, the recording continues in a new file."""


@dataclass(frozen=True)
class RegularSamples:
    """Part of a recording with its gaps filled, so that it has the constant rate that BIDS's formats need."""

    rate: float
    channels: list[Channel]
    samples: Samples
    """The whole recording's samples, which are not copied until they are written."""
    columns: list[int]
    rows: Samples
    """For each row of the grid, its row in `samples`. A gap repeats the sample before it."""
    times: Times
    """Each recorded sample's time on the run's clock."""
    positions: Times
    """Each recorded sample's row in the grid."""
    padding: list[tuple[int, int]]
    """The first row and the length of each stretch that was not recorded."""

    def file_time(self, time: float) -> float:
        """Converts a time on the run's clock to one in the file. Interpolating between samples removes clock drift."""
        beyond = time - min(max(time, self.times[0]), self.times[-1])
        return float(np.interp(time, self.times, self.positions) / self.rate + beyond)

    def overlaps(self, start: float, end: float) -> bool:
        return bool(start <= self.times[-1] and end >= self.times[0])

    def values(self, part: slice = slice(None)) -> Samples:
        """Returns these rows × channels. The formats cannot hold missing values, so those become 0."""
        rows = self.rows[part]
        values = self.samples[rows[0] : rows[-1] + 1, self.columns][rows - rows[0]].astype(float)
        values[~np.isfinite(values)] = 0
        return np.asarray(values)

    def microvolts(self, part: slice = slice(None)) -> Samples:
        return np.asarray(self.values(part) * [channel.microvolts or 1 for channel in self.channels])


def grids(recording: Recording, columns: list[int]) -> list[RegularSamples]:
    """Returns one grid of these columns for each file to write. A long gap or a clock reset starts a new one."""
    groups: list[list[slice]] = []
    for segment in recording.segments:
        gap = recording.times[segment.start] - recording.times[groups[-1][-1].stop - 1] if groups else np.inf
        if -1 < gap <= MAX_PADDED_GAP_SECONDS:
            groups[-1].append(segment)
        else:
            groups.append([segment])
    return [_grid(recording, columns, group) for group in groups if group[-1].stop - group[0].start > 1]


def _grid(recording: Recording, columns: list[int], segments: list[slice]) -> RegularSamples:
    rows = slice(segments[0].start, segments[-1].stop)
    times, repeats = np.maximum.accumulate(recording.times[rows]), np.ones(rows.stop - rows.start, int)
    for segment in segments[1:]:
        before = segment.start - rows.start - 1
        # Each gap gets at least one sample of padding, so that it is always marked.
        repeats[before] = max(round((times[before + 1] - times[before]) * recording.rate), 2)
    positions = np.cumsum(repeats) - repeats
    padding = [(int(positions[i]) + 1, int(repeats[i]) - 1) for i in np.flatnonzero(repeats > 1)]
    source_rows, is_missing = np.repeat(np.arange(rows.start, rows.stop), repeats), np.zeros(len(times), bool)
    for column in columns:  # missing values are marked like a gap
        is_missing |= ~np.isfinite(recording.samples[rows, column])
    edges = np.flatnonzero(np.diff(np.repeat(is_missing, repeats), prepend=False, append=False)).reshape(-1, 2)
    padding += [(int(start), int(stop - start)) for start, stop in edges]
    rate, channels = float(f"{recording.rate:.9g}"), [recording.channels[column] for column in columns]
    return RegularSamples(
        rate, channels, recording.samples, columns, source_rows, times, positions.astype(float), sorted(padding)
    )


def write_eeg(stem: Path, grid: RegularSamples, sidecar: dict[str, Any], reference: str | None) -> tuple[Path, int]:
    """Writes EEG with its sidecar and channel table. Returns the data file, and the number of samples appended."""
    names = [channel.name for channel in grid.channels]
    pybv.write_brainvision(
        data=grid.microvolts(slice(ROWS_AT_ONCE)).T * 1e-6,
        sfreq=grid.rate,
        ch_names=names,
        fname_base=f"{stem.name}_eeg",
        folder_out=stem.parent,
        resolution=1.0,
    )
    # pybv would need several copies of the whole recording. Its file is plain float32 in µV, so the rest is appended.
    with Path(f"{stem}_eeg.eeg").open("ab") as file:
        for start in range(ROWS_AT_ONCE, len(grid.rows), ROWS_AT_ONCE):
            file.write(grid.microvolts(slice(start, start + ROWS_AT_ONCE)).astype("<f4").tobytes())
    sidecar = sidecar | {"EEGReference": reference or MISSING}
    _write_metadata(stem, "eeg", grid.rate, len(grid.rows), grid.channels, names, sidecar)
    return Path(f"{stem}_eeg.vhdr"), 0


def write_emg(stem: Path, grid: RegularSamples, sidecar: dict[str, Any], reference: str | None) -> tuple[Path, int]:
    """Writes EMG with its sidecar and channel table. Returns the data file, and the number of samples appended."""
    # A BDF file holds whole records only, and its header has eight characters for their duration.
    per_record = max(round(grid.rate), 1)
    record_seconds = float(f"{per_record / grid.rate:.7f}"[:8])
    rate, appended = per_record / record_seconds, -len(grid.rows) % per_record
    values, names = np.pad(grid.microvolts(), ((0, appended), (0, 0)), "edge"), _bdf_names(grid.channels)
    signals = []
    for name, column in zip(names, values.T, strict=True):
        limits = math.floor(column.min()), math.floor(column.max()) + 1
        signals.append(edfio.BdfSignal(column, rate, label=name, physical_dimension="uV", physical_range=limits))
    edfio.Bdf(signals, data_record_duration=record_seconds).write(path := Path(f"{stem}_emg.bdf"))
    placement = f"Surface electrodes for these channels: {', '.join(channel.name for channel in grid.channels)}."
    sidecar = sidecar | {"EMGReference": reference or MISSING}
    sidecar |= {"EMGPlacementScheme": "Other", "EMGPlacementSchemeDescription": placement}
    _write_metadata(stem, "emg", rate, len(values), grid.channels, names, sidecar)
    return path, appended


def write_other_signals(
    stem: Path, device: str, grid: RegularSamples, run_start: float, sidecar: dict[str, Any]
) -> None:
    """Writes signals that have no BIDS data type of their own as a physio table, with n/a in the gaps."""
    values = grid.values()
    for first, count in grid.padding:
        values[first : first + count] = np.nan
    columns = {
        c.name: {"Description": f"A channel of the kind {c.kind}."} | ({"Units": c.unit} if c.unit else {})
        for c in grid.channels
    }
    table = pd.DataFrame(values, columns=list(columns))
    write_physio(stem, device, table, grid.rate, grid.times[0] - run_start, columns | sidecar)


def _bdf_names(channels: list[Channel]) -> list[str]:
    """Shortens the channels' names to BDF's 16 ASCII characters, and numbers those that then clash."""
    names = [channel.name.encode("ascii", "ignore").decode()[:16].strip() for channel in channels]
    return [name if name and names.count(name) == 1 else f"{name[:12]}_{n}" for n, name in enumerate(names, 1)]


def _write_metadata(
    stem: Path,
    datatype: str,
    rate: float,
    samples: int,
    channels: list[Channel],
    names: list[str],
    sidecar: dict[str, Any],
) -> None:
    """Writes the JSON sidecar and the channel table. `names` are the channels' names in the data file."""
    types = [channel.properties.bids_type for channel in channels]
    timing = {"SamplingFrequency": rate, "RecordingDuration": (samples - 1) / rate, "RecordingType": "continuous"}
    counts = {f"{name}ChannelCount": types.count(name) for name in dict.fromkeys(types)}
    write_json(Path(f"{stem}_{datatype}.json"), sidecar | timing | {"SoftwareFilters": MISSING} | counts)
    rows = [
        {
            "name": name,
            "type": bids_type,
            "units": "µV",
            "description": f"{channel.name}, rectified" if channel.kind == "emg-envelope" else channel.name,
            "status": "bad" if channel.marked_bad else MISSING,
        }
        for name, bids_type, channel in zip(names, types, channels, strict=True)
    ]
    write_tsv(Path(f"{stem}_channels.tsv"), rows)

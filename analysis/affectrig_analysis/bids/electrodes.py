"""EEG as BrainVision, and EMG as BDF."""

import math
from pathlib import Path
from typing import Any

import edfio
import numpy as np
import pybv

from affectrig.data.channels import Channel
from affectrig_analysis.bids.files import MISSING, write_json, write_tsv
from affectrig_analysis.bids.grid import Grid

_TYPES = {"eeg": "EEG", "emg": "EMG", "emg-envelope": "EMG", "eog": "EOG"}


def write_eeg(
    stem: Path, grid: Grid, channels: list[Channel], facts: dict[str, Any], reference: str | None
) -> tuple[Path, int]:
    """Returns the data file, and the number of samples added at its end."""
    volts = (grid.values * [channel.microvolts or 1 for channel in channels]).T * 1e-6
    names = [channel.name for channel in channels]
    pybv.write_brainvision(
        data=volts,
        sfreq=grid.rate,
        ch_names=names,
        fname_base=f"{stem.name}_eeg",
        folder_out=stem.parent,
        resolution=1.0,
    )
    _describe(stem, "eeg", grid.rate, len(grid.values), channels, names, facts | {"EEGReference": reference or MISSING})
    return Path(f"{stem}_eeg.vhdr"), 0


def write_emg(
    stem: Path, grid: Grid, channels: list[Channel], facts: dict[str, Any], reference: str | None
) -> tuple[Path, int]:
    # BDF holds whole records, whose length in seconds has eight characters.
    per_record = max(round(grid.rate), 1)
    record_seconds = float(f"{per_record / grid.rate:.7f}"[:8])
    rate, added = per_record / record_seconds, -len(grid.values) % per_record
    values = np.pad(grid.values * [channel.microvolts or 1 for channel in channels], ((0, added), (0, 0)), "edge")
    names = _short_names(channels)
    signals = [
        edfio.BdfSignal(
            column,
            rate,
            label=name,
            physical_dimension="uV",
            physical_range=(math.floor(column.min()), math.floor(column.max()) + 1),
        )
        for name, column in zip(names, values.T, strict=True)
    ]
    edfio.Bdf(signals, data_record_duration=record_seconds).write(Path(f"{stem}_emg.bdf"))
    placement = f"Surface electrodes for these channels: {', '.join(channel.name for channel in channels)}."
    own = {
        "EMGReference": reference or MISSING,
        "EMGPlacementScheme": "Other",
        "EMGPlacementSchemeDescription": placement,
    }
    _describe(stem, "emg", rate, len(values), channels, names, facts | own)
    return Path(f"{stem}_emg.bdf"), added


def _short_names(channels: list[Channel]) -> list[str]:
    """BDF takes 16 ASCII characters."""
    names = [channel.name.encode("ascii", "ignore").decode()[:16].strip() for channel in channels]
    return [name if name and names.count(name) == 1 else f"{name[:12]}_{n}" for n, name in enumerate(names, 1)]


def _describe(
    stem: Path,
    datatype: str,
    rate: float,
    samples: int,
    channels: list[Channel],
    names: list[str],
    facts: dict[str, Any],
) -> None:
    types = [_TYPES[channel.kind] for channel in channels]
    sidecar = {"SamplingFrequency": rate, "RecordingDuration": (samples - 1) / rate, "RecordingType": "continuous"}
    counts = {f"{name}ChannelCount": types.count(name) for name in dict.fromkeys(types)}
    write_json(Path(f"{stem}_{datatype}.json"), facts | sidecar | {"SoftwareFilters": MISSING} | counts)
    rows = [
        {
            "name": name,
            "type": kind,
            "units": "µV",
            "description": f"{c.name}, rectified" if c.kind == "emg-envelope" else c.name,
            "status": "bad" if c.marked_bad else MISSING,
        }
        for name, kind, c in zip(names, types, channels, strict=True)
    ]
    write_tsv(Path(f"{stem}_channels.tsv"), rows)

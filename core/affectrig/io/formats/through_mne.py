"""Reads the formats that MNE supports: EDF, BDF, GDF, BrainVision, EEGLAB, FIF, Neuroscan, EGI and NIRx."""

import re
import shutil
import warnings
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import mne
import numpy as np

from affectrig.data.channels import Channel, Kind, bookkeeping_kind
from affectrig.data.recording import BadSpan, Contents, Event, Samples
from affectrig.errors import UserError
from affectrig.io.formats.assembly import by_counter, sampled
from affectrig.io.formats.emotiv import emotiv_channel, is_emotiv_montage
from affectrig.io.formats.outline import DENSE_VALUES, EXCERPT_VALUES, event_columns
from affectrig.io.suffixes import CLIP_SUFFIXES, SOUND_SUFFIXES
from affectrig.phrases import first_few

_KINDS: dict[str, Kind] = {"eeg": "eeg", "emg": "emg", "ecg": "ecg", "eog": "eog", "resp": "resp", "gsr": "eda"}
_KINDS |= {"eda": "eda", "temperature": "temperature", "temp": "temperature", "stim": "trigger"}
_LIGHT_UNITS = {"fnirs_cw_amplitude": "intensity", "fnirs_od": "od", "hbo": "M", "hbr": "M"}
_SI_UNITS = {"eeg": "V", "emg": "V", "ecg": "V", "eog": "V", "gsr": "S"}
_BOUNDARY = re.compile(r"New Segment.*|(BAD |EDGE )?boundary|BAD_ACQ_SKIP")
_BAD = re.compile(r"bad.*", re.IGNORECASE)
_CUT_SHORT = re.compile(r"match the file size|truncat|Invalid tag|Omitted \d+ annotation", re.IGNORECASE)
_EGI = (".raw", ".mff")
_VALUES_AT_ONCE = 250_000


class Annotation(NamedTuple):
    onset: float
    duration: float
    description: str
    channels: tuple[str, ...] = ()


def read_folder(path: Path, rate: float | None = None, outline: bool = False) -> Contents:
    """Read a NIRx or EGI recording, given its folder or any file in it."""
    folder = path if path.is_dir() else path.parent
    files = [file for file in sorted(folder.iterdir()) if file.is_file()]
    if any(file.suffix == ".wl1" for file in files):
        contents = read_with_mne(folder, suffix=".wl1")
    elif not (folder / "signal1.bin").is_file():
        remedy = f"Give one of its files: {first_few([file.name for file in files], 8)}." if files else ""
        raise UserError("only a NIRx or EGI recording is read as a folder.", remedy, file=folder)
    elif folder.suffix == ".mff":
        contents = read_with_mne(folder, outline=outline)
    else:  # MNE knows it by the folder's ending, which an imported copy lacks
        with TemporaryDirectory() as scratch:
            contents = read_with_mne(shutil.copytree(folder, Path(scratch) / f"{folder.name}.mff"), outline=outline)
    # Net Station saves its video in the folder. That needs a consent of its own, and can be withdrawn by itself.
    signal_files = [file for file in files if file.suffix.lower() not in {*CLIP_SUFFIXES, *SOUND_SUFFIXES}]
    return replace(contents, files=[file.resolve() for file in signal_files])


def read_with_mne(path: Path, rate: float | None = None, suffix: str = "", outline: bool = False) -> Contents:
    """Read a file with MNE, keeping each channel in the unit that the file states."""
    path = path.with_suffix(".vhdr") if path.suffix.lower() in (".eeg", ".vmrk") else path
    suffix = suffix or path.suffix.lower()
    if suffix in (".edf", ".bdf"):
        _refuse_discontinuous(path)
    openers: dict[str, Any] = {".wl1": mne.io.read_raw_nirx, ".raw": mne.io.read_raw_egi, ".cnt": _open_neuroscan}
    opener = openers.get(suffix, mne.io.read_raw)
    try:
        # EGI's library prints remarks of its own.
        with warnings.catch_warnings(record=True) as warned, mne.utils.use_log_level("warning"), redirect_stdout(None):
            warnings.simplefilter("always")
            # MNE would cut an EDF channel called Trigger to whole numbers, even if it is analogue.
            raw = opener(path, **({"stim_channel": False} if suffix == ".edf" else {}))
            channels, factors = _channels(path, raw, suffix)
            columns, excerpt = list(range(len(channels))), None
            if outline and raw.n_times * len(channels) > DENSE_VALUES:
                middle, half = raw.n_times // 2, EXCERPT_VALUES // len(channels) // 2
                values = raw.get_data(start=middle - half, stop=middle + half).T * factors
                excerpt = sampled(path.stem, values, channels, raw.info["sfreq"])
                columns, channels = event_columns(excerpt.channels), excerpt.channels
            values = _samples(raw, columns, factors, in_one_piece=suffix in (".edf", ".bdf") and _mixes_rates(raw))
            if suffix == ".edf":
                _read_triggers_unfiltered(path, raw, columns, factors, values)
    except Exception as error:  # MNE raises whatever its parsers meet
        raise UserError(
            f"MNE cannot read it ({error}).", "Check that it is whole, with its companion files.", file=path
        ) from error
    notes = [f"{path.name} is cut short or damaged: {w.message}" for w in warned if _CUT_SHORT.search(str(w.message))]
    if suffix == ".vhdr" and _ends_within_a_sample(path, raw):
        notes.append(f"{path.name} is cut short: its data end within a sample.")
    names, hz = [raw.ch_names[n] for n in columns], float(raw.info["sfreq"])
    if is_emotiv_montage(raw.ch_names):
        recording = by_counter(path.stem, values.round(6), list(map(emotiv_channel, names)), hz, notes)
    else:
        recording = sampled(path.stem, values, [channels[n] for n in columns], hz)
    annotations, boundaries = [], []
    for annotation in raw.annotations:
        onset, duration, text = annotation["onset"] - raw.first_time, annotation["duration"], annotation["description"]
        if _BOUNDARY.fullmatch(text):
            boundaries += [onset, onset + duration] if text == "BAD_ACQ_SKIP" else [onset]
        else:
            # MNE knows nothing of the packets that the counter shows to be lost.
            late = recording.times[min(max(int(onset * hz), 0), len(recording.times) - 1)] - int(onset * hz) / hz
            about = tuple(
                (excerpt or recording).channels[raw.ch_names.index(name)].name
                for name in annotation.get("ch_names", ())
            )
            annotations.append(Annotation(float(onset + max(late, 0)), float(duration), str(text), about))
    events, bad_spans = events_and_bad_spans(annotations)
    files = [path, *(Path(file) for file in raw.filenames if Path(file).is_file()), *_marker_file(path)]
    unique_files = list(dict.fromkeys(file.resolve() for file in files))
    recording = replace(recording, bad_spans=bad_spans, excerpt=excerpt)
    return Contents([recording], events, notes, unique_files).broken_at(boundaries)


def _channels(path: Path, raw: Any, suffix: str) -> tuple[list[Channel], Samples]:
    """Describe the channels, and return the factor from MNE's values to each one's unit."""
    described = [_channel(raw, index, suffix, unit) for index, unit in enumerate(_stated_units(path, raw, suffix))]
    is_biosemi = suffix == ".bdf" and _is_from_biosemi(path)
    channels = [
        replace(channel, marked_bad=name in raw.info["bads"], unreferenced=is_biosemi)
        for name, (channel, _) in zip(raw.ch_names, described, strict=True)
    ]
    return channels, np.array([factor for _, factor in described])


def _samples(raw: Any, columns: list[int], factors: Samples, in_one_piece: bool) -> Samples:
    """Read samples × columns in small pieces. A dense file is held in single precision, which 24 bits fit into."""
    is_large = raw.n_times * len(raw.ch_names) > DENSE_VALUES
    values = np.empty((len(columns), raw.n_times), np.float32 if is_large else float)
    step = raw.n_times if in_one_piece else max(_VALUES_AT_ONCE // len(raw.ch_names), 1)
    for start in range(0, raw.n_times, step):
        piece = raw.get_data(columns, start, min(start + step, raw.n_times))
        np.multiply(piece, factors[columns, None], out=values[:, start : start + step])
    return values.T


def _mixes_rates(raw: Any) -> bool:
    """Whether MNE has to resample some signals of an EDF file, which leaves an artifact at the edge of each piece."""
    header = raw._raw_extras[0]
    return len(set(header["n_samps"][header["sel"]])) > 1


def _is_from_biosemi(path: Path) -> bool:
    """Whether a BDF header names active electrodes or a Status channel. Other amplifiers write BDF too."""
    with path.open("rb") as file:
        count = int(file.read(256)[252:].strip(b" \0"))
        labels, transducers = file.read(16 * count), file.read(80 * count)
    return b"active electrode" in transducers.lower() or b"Status".ljust(16) in labels


def _open_neuroscan(path: Path) -> Any:
    """Open a .cnt file, whose header often does not tell 16-bit samples from 32-bit ones.

    Both are then tried, and the smoother signal is kept: with the wrong width it is noisy or enormous.
    """
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            raise ValueError("it is ANT Neuro's .cnt, and not Neuroscan's. Export it as BrainVision")
    try:
        return mne.io.read_raw_cnt(path)
    except RuntimeError:
        readings = [mne.io.read_raw_cnt(path, data_format=width) for width in ("int16", "int32")]

    def roughness(raw: Any) -> tuple[bool, float]:
        volts = raw.get_data(stop=min(raw.n_times, 20_000))
        steps = np.diff(volts).std(axis=1)
        return bool(np.median(steps) > 0.01), float(np.mean(steps / np.maximum(volts.std(axis=1), 1e-30)))

    return min(readings, key=roughness)


def events_and_bad_spans(annotations: Iterable[Annotation]) -> tuple[list[Event], tuple[BadSpan, ...]]:
    """Sort annotations into events and bad spans. As in MNE, one such as BAD_talking marks unusable signal."""
    events, bad_spans = [], []
    for onset, duration, description, channels in annotations:
        if _BAD.fullmatch(description) and (duration > 0 or description.startswith("BAD")):
            bad_spans.append(BadSpan(onset, onset + duration, description, channels))
        else:
            events.append(Event(onset, description))
    return list(dict.fromkeys(events)), tuple(dict.fromkeys(bad_spans))  # some files list each one twice


def _stated_units(path: Path, raw: Any, suffix: str) -> list[str]:
    """Return each channel's unit, from the header if possible, since MNE drops units it does not know, such as uS."""
    if suffix in (".edf", ".bdf"):
        with path.open("rb") as file:
            count = int(file.read(256)[252:].strip(b" \0"))
            fields = file.read(104 * count)[96 * count :]
        units = [fields[8 * index :][:8].strip(b" \0") for index in raw._raw_extras[0]["sel"]]
    elif suffix == ".vhdr" and (lines := re.findall(rb"(?m)^Ch\d+=(?:[^,\n]*,){3}([^,\r\n]*)", path.read_bytes())):
        units = lines if len(lines) == len(raw.ch_names) else []
    else:
        units = []
    # The only letters beyond ASCII in these fields are a leading µ or °, in any encoding.
    texts = [re.sub(rb"^[^\0-\x7f]+[\xca]?(?=[VSM])", b"u", unit.strip()).decode("ascii", "ignore") for unit in units]
    known = [raw._orig_units.get(name, "").replace("n/a", "") for name in raw.ch_names]
    return [
        from_mne if Channel("", unit=from_mne).microvolts else text
        for from_mne, text in zip(known, texts or known, strict=True)
    ]


def _channel(raw: Any, index: int, suffix: str, unit: str) -> tuple[Channel, float]:
    """Return a channel's description, and the factor from MNE's values to its unit."""
    name, mne_type = raw.ch_names[index], mne.channel_type(raw.info, index)
    if mne_type in _LIGHT_UNITS:
        places = raw.info["chs"][index]["loc"][3:9] * 1000
        spacing = float(np.linalg.norm(places[:3] - places[3:]))
        channel = Channel(name, "fnirs", _LIGHT_UNITS[mne_type])
        return (
            replace(channel, spacing_mm=spacing, optodes_mm=tuple(places.tolist())) if spacing > 0 else channel
        ), 1.0
    if mne_type == "stim":  # EGI has a line for each code, and MNE has made annotations of them
        return Channel(name, "other" if suffix in _EGI else "trigger", auxiliary=True), 1.0
    if suffix not in (".edf", ".bdf", ".gdf", ".vhdr", ".set"):
        return Channel(name, _KINDS.get(mne_type, "other"), _SI_UNITS.get(mne_type, "")), 1.0
    # In the other formats MNE calls every channel EEG unless told otherwise. EDF+ puts the kind before the name.
    prefix, _, rest = name.partition(" ")
    kind = _KINDS.get(prefix.lower(), "other" if mne_type == "eeg" else _KINDS.get(mne_type, "other"))
    name = rest.strip() if rest.strip() and prefix.lower() in _KINDS else name
    if suffix == ".set":
        return Channel(name, kind, "uV"), 1e6
    if suffix == ".vhdr":
        return Channel(name, kind, unit), 1 / float(raw.info["chs"][index]["range"])
    to_volts = float(raw._raw_extras[0]["units"][index])  # MNE turns only some spellings of a unit into volts
    return Channel(name, kind, unit or {1e-6: "uV", 1e-3: "mV"}.get(to_volts, "")), 1 / to_volts


def _read_triggers_unfiltered(path: Path, raw: Any, columns: list[int], factors: Samples, values: Samples) -> None:
    """Read each trigger channel at its own rate, since MNE's resampling would turn its codes into ripples."""
    for column, name in enumerate(raw.ch_names[n] for n in columns):
        if bookkeeping_kind(name) == "trigger":
            alone = mne.io.read_raw_edf(path, include=[name], stim_channel=False)
            codes = alone.get_data()[0] * factors[columns[column]]
            values[:, column] = codes[np.arange(raw.n_times) * alone.n_times // raw.n_times]


def _ends_within_a_sample(header: Path, raw: Any) -> bool:
    size = Path(raw.filenames[0]).stat().st_size
    return b"DataFormat=BINARY" in header.read_bytes() and size % (raw.n_times * len(raw.ch_names)) > 0


def _marker_file(path: Path) -> list[Path]:
    named = re.search(rb"(?m)^MarkerFile=(.+?)\s*$", path.read_bytes()) if path.suffix.lower() == ".vhdr" else None
    candidates = [path.parent / named[1].decode(errors="replace"), path.with_suffix(".vmrk")] if named else []
    return [file for file in candidates if file.is_file()][:1]


def _refuse_discontinuous(path: Path) -> None:
    """Refuse an EDF+ file with pauses. MNE would silently join its records, which shifts every later event."""
    with path.open("rb") as file:
        if file.read(197)[192:] not in (b"EDF+D", b"BDF+D"):
            return
    import edfio

    try:
        continuous = (edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf)(path).is_continuous
    except (ValueError, IndexError):
        continuous = False
    if not continuous:
        raise UserError("it is a discontinuous EDF+ file.", "Split it at its pauses, as EDFbrowser can.", file=path)

"""Turns one unbroken stretch of a raw channel into the quantity that is measured."""

import warnings

import numpy as np
from scipy import ndimage

from affectrig.data import quality
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig_analysis.features.emg.envelope import BAND_HZ, hum_in, rectified
from affectrig_analysis.features.measures.artifacts import set_apart

Band = tuple[float, float] | None
BPM = (30, 220)
MOST_UNEVEN = 0.3
"""An interval that differs this much from those around it comes of a missed or a false beat."""
SLOW_HZ = 1
EDA_LOW_PASS_ABOVE_HZ = 8


def unit_of(channel: Channel) -> tuple[str, float | None]:
    """With the factor that leads to it, which is None if the channel's own unit is unknown."""
    if channel.kind == "ecg":
        return "bpm", 1.0
    if channel.kind == "eda":
        return "µS", channel.microsiemens
    return ("µV", channel.microvolts) if channel.kind in ("eeg", "eog", "emg", "emg-envelope") else (channel.unit, 1.0)


def conditioned(
    raw: Samples, channel: Channel, rate: float, band: Band, mains_hz: float, is_butterworth: bool = False
) -> Samples:
    known = np.flatnonzero(np.isfinite(raw))
    # A trial that holds such a sample is left out. Bridged, it cannot spread to the others.
    values = np.interp(np.arange(len(raw)), known, raw[known].astype(float)) * (unit_of(channel)[1] or 1)
    if channel.kind == "emg":
        amplitude, hum = np.full(len(values), np.nan), hum_in(values, rate, mains_hz)
        for part in _sound_stretches(raw, channel, rate):  # a rail would ring on for a second
            amplitude[part] = rectified(values[part], rate, hum, band or BAND_HZ)
        return amplitude
    if channel.kind == "ecg":
        return heart_rate(values, rate, mains_hz)
    if band:
        if not band[0]:
            return _filtered(values, rate, band, is_butterworth)
        # A slow high-pass would spread a dropout or a pop over the trials around it, as a drift that looks true.
        is_slow = channel.kind == "eeg" and band[0] < SLOW_HZ
        calm, wild = set_apart(values, rate) if is_slow else (values, np.zeros(0))
        passed = _filtered(calm - calm.mean(), rate, band, is_butterworth)
        return passed + _filtered(wild, rate, (0, band[1]), is_butterworth) if wild.any() else passed
    if channel.kind == "eda" and rate > EDA_LOW_PASS_ABOVE_HZ and len(values) > 2 * rate:
        import neurokit2

        return np.asarray(neurokit2.eda_clean(values, sampling_rate=rate))
    return np.asarray(values)


def _filtered(values: Samples, rate: float, band: tuple[float, float], is_butterworth: bool) -> Samples:
    """With zero phase. A band that begins at 0 is a low-pass."""
    from mne.filter import filter_data

    design = {"method": "iir", "iir_params": {"order": 4, "ftype": "butter", "output": "sos"}} if is_butterworth else {}
    return np.asarray(filter_data(values, rate, band[0] or None, band[1], verbose="error", **design))


def _sound_stretches(raw: Samples, channel: Channel, rate: float) -> list[slice]:
    """Without the faulty windows, and the ends of those beside them that a fault may reach into unseen."""
    if not quality.fault(raw, channel, rate):
        return [slice(0, len(raw))]
    length, sound = quality.window_length(rate), np.ones(len(raw), bool)
    for start in range(0, len(raw), length):
        if quality.fault(raw[start : start + length], channel, rate):
            reach = int(quality.AT_RAIL * length)
            sound[max(start - reach, 0) : start + length + reach] = False
    return [part for (part,) in ndimage.find_objects(ndimage.label(sound)[0]) if part.stop - part.start > 1]


def heart_rate(ecg: Samples, rate: float, mains_hz: float) -> Samples:
    """At each sample, that of the interval that it lies in. NaN where the beats cannot be right."""
    import neurokit2

    bpm = np.full(len(ecg), np.nan)
    if len(ecg) < 10 * rate:
        return bpm
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a lead that is off has no beats, which the NaNs already say
        clean = neurokit2.ecg_clean(ecg, sampling_rate=round(rate), powerline=mains_hz)
        seconds = clean[: len(clean) // round(2 * rate) * round(2 * rate)].reshape(-1, round(2 * rate))
        upright = clean if np.median(seconds.max(axis=1) + seconds.min(axis=1)) >= 0 else -clean
        beats = np.asarray(neurokit2.ecg_findpeaks(upright, sampling_rate=round(rate))["ECG_R_Peaks"], int)
    if len(beats) > 5:
        rates = 60 * rate / np.diff(beats)
        uneven = np.abs(rates / ndimage.median_filter(rates, 11, mode="mirror") - 1) > MOST_UNEVEN
        # Noise has stretches that look even, but they are short.
        doubted = (
            uneven | (ndimage.uniform_filter1d(uneven.astype(float), 21) > 0.2) | (rates < BPM[0]) | (rates > BPM[1])
        )
        bpm[beats[0] : beats[-1]] = np.repeat(np.where(doubted, np.nan, rates), np.diff(beats))
    return bpm

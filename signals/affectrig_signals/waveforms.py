"""The statistics of a baseline-corrected waveform: its mean, its extremes and its 50% area latency."""

import numpy as np

from affectrig.data.recording import Samples, Times


def waveform_statistic(times: Times, waveforms: Samples, statistic: str, is_negative: bool = False) -> Samples:
    """Reduces the last axis by `mean`, `peak`, `minimum` or `latency`.

    The latency is the time that divides the area above zero, or with `is_negative` below it, into equal halves. It is
    NaN if there is no such area.
    """
    if statistic != "latency":
        return np.asarray(getattr(waveforms, {"peak": "max", "minimum": "min"}.get(statistic, "mean"))(axis=-1))
    heights = (-waveforms if is_negative else waveforms).clip(0)
    area = heights.cumsum(axis=-1)
    half = area[..., -1:] / 2
    index = (area < half).sum(axis=-1, keepdims=True)
    # Each sample stands for the period around it, and the half is reached some way through one of them.
    height = np.take_along_axis(heights, index, -1)
    beyond = (np.take_along_axis(area, index, -1) - half) / np.where(half > 0, height, np.nan)
    period = (times[-1] - times[0]) / max(len(times) - 1, 1)
    return np.asarray((times[index] + (0.5 - beyond) * period)[..., 0])

"""Averages band power over regions of the scalp, which gives a few features whatever the number of electrodes."""

import re
from collections.abc import Sequence

import numpy as np

from affectrig.data.electrodes import has_biosemi_labels, is_site
from affectrig.data.recording import Samples
from affectrig_signals.eeg.band_power import log_band_power

REGION_BANDS = {"theta": (5, 8), "alpha": (9, 12), "beta": (13, 30)}
"""The first and the last frequency of each band in the spectrum of a one-second window."""


def scalp_regions(names: Sequence[str]) -> dict[str, list[int]]:
    """Group electrodes as frontal or posterior, and left, midline or right. Any others form the region 'scalp'."""
    regions: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        number = re.search(r"\d+", name)
        side = "midline" if not number else "left" if int(number[0]) % 2 else "right"
        row = "frontal" if name.lower().startswith(("f", "af")) else "posterior"
        regions.setdefault(f"{side}_{row}" if is_site(name) and not has_biosemi_labels(names) else "scalp", []).append(
            column
        )
    return dict(sorted(regions.items()))


def regional_names(regions: dict[str, list[int]]) -> list[str]:
    return [f"{region}_{band}" for region in regions for band in REGION_BANDS]


def regional_power(windows: Samples, is_good: Samples, rate: float, regions: dict[str, list[int]]) -> Samples:
    """Turn seconds × channels × samples into seconds × `regional_names`, as the mean log power of the good channels.

    A region's value is NaN unless at least half of its channels are good in that second.
    """
    power = log_band_power(windows.reshape(-1, 1, windows.shape[2]), rate, list(REGION_BANDS.values()))
    power = power.reshape(*windows.shape[:2], -1)
    is_good = is_good & np.isfinite(power).all(axis=2)
    means = []
    for columns in regions.values():
        count = is_good[:, columns].sum(axis=1, keepdims=True)
        total = np.where(is_good[:, columns, None], power[:, columns], 0).sum(axis=1)
        means.append(total / np.where(2 * count >= len(columns), count, np.nan))
    return np.hstack(means)

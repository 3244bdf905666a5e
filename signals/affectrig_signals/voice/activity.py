"""Finds when a sound rises above its background noise, and when speech begins."""

import numpy as np
from scipy import ndimage, signal

from affectrig.data.recording import Samples
from affectrig.io.formats.sound import SOUND_RATE

FRAME_SECONDS = 0.01
HIGH_PASS_HZ = 70
ABOVE_NOISE_DB, BELOW_PEAK_DB = 12, 35
"""A frame is sounding if it is this far above the background noise, and no further than this below the loudest."""
QUIETEST_DB = -65
"""The level in dBFS below which nothing is speech."""
STEADY_DB = -35
"""A sound with no quiet moment, such as a held vowel, is taken for background noise below this level in dBFS."""
FLOOR_RIPPLE_DB = 3
"""The level of a room's noise varies by less than this."""
SHORTEST_SOUND_SECONDS = 0.05
"""A shorter sound, such as the click of a key, is not speech."""
SHORTEST_PAUSE_SECONDS = 0.2
"""A shorter silence, such as the closure of a plosive, belongs to the speech around it."""


class Activity:
    """The level of a sound in each frame, and which frames are sounding."""

    def __init__(self, sound: Samples):
        # The filter is causal, so that no sound is smeared to before its onset.
        sections = signal.butter(2, HIGH_PASS_HZ, "highpass", fs=SOUND_RATE, output="sos")
        self._power = signal.sosfilt(sections, sound, zi=signal.sosfilt_zi(sections) * sound[0])[0] ** 2
        length = round(FRAME_SECONDS * SOUND_RATE)
        power = self._power[: len(sound) // length * length].reshape(-1, length).mean(axis=1)
        self.levels = _decibels(power)
        self.times = (np.arange(len(power)) + 0.5) * FRAME_SECONDS
        smoothed = _decibels(ndimage.median_filter(power, _frames(SHORTEST_SOUND_SECONDS)))
        noise, peak = _noise_level(smoothed), float(smoothed.max())
        self._threshold = max(noise + ABOVE_NOISE_DB, peak - BELOW_PEAK_DB, QUIETEST_DB)
        self.snr_db = peak - max(noise, QUIETEST_DB - ABOVE_NOISE_DB)
        """How far the peak lies above the noise. A very quiet sound gets a low value too."""
        self.is_steady = STEADY_DB < peak <= self._threshold
        self.is_sounding = (self.levels > self._threshold) | self.is_steady

    def stretches(self, is_voiced: Samples) -> list[slice]:
        """Return the frames of each stretch of speech between two pauses.

        If anything is voiced, a stretch with no voicing, such as a breath, does not count.
        """
        sounds = [part for (part,) in ndimage.find_objects(ndimage.label(self.is_sounding)[0])]
        joined: list[slice] = []
        for part in (part for part in sounds if part.stop - part.start >= _frames(SHORTEST_SOUND_SECONDS)):
            if joined and part.start - joined[-1].stop < _frames(SHORTEST_PAUSE_SECONDS):
                part = slice(joined.pop().start, part.stop)
            joined.append(part)
        return [part for part in joined if is_voiced[part].any()] or ([] if self.is_steady else joined)

    def onset(self, frame: int) -> float:
        """Return the time, to about 1 ms, at which the sound of this frame began. It is NaN for the first frame."""
        if frame == 0:
            return np.nan
        length, window = round(FRAME_SECONDS * SOUND_RATE), SOUND_RATE // 500
        around = self._power[(frame - 1) * length : (frame + 1) * length]
        levels = _decibels(np.convolve(around, np.ones(window) / window)[: len(around)])
        return ((frame - 1) * length + int(np.argmax(levels > self._threshold))) / SOUND_RATE


def _noise_level(levels: Samples) -> float:
    """The level of the quietest moments.

    Digital silence is padding or a gap if it is brief, or if the rest has a lasting floor of its own. Otherwise it is
    the background, as behind a noise gate.
    """
    heard, lasting = levels[levels >= -150], 2 * _frames(SHORTEST_PAUSE_SECONDS)
    if not len(heard):
        return -np.inf
    floor = float(np.quantile(heard, 0.02))
    has_floor = np.sum(heard < floor + FLOOR_RIPPLE_DB) > lasting and heard.max() > floor + ABOVE_NOISE_DB
    return floor if has_floor or len(levels) - len(heard) <= lasting else -np.inf


def _frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def _decibels(power: Samples) -> Samples:
    return np.asarray(10 * np.log10(np.maximum(power, 1e-20)))

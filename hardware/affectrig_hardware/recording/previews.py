"""What the console shows of a stream: its outline, and how good each electrode's contact looks."""

import numpy as np

from affectrig.data.quality import is_watched
from affectrig.data.recording import Samples
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Chunk, SignalPreview

CHANNELS = 16
BINS_A_SECOND = 40
HUM_MICROVOLTS = 20.0
"""A loose electrode picks up the mains."""
GOOD_CONTACT = 3
"""On Emotiv's scale, from 0 to 4."""


def glimpse(chunk: Chunk, now: float) -> SignalPreview | None:
    header = chunk.header
    columns = [column for column, channel in enumerate(header.channels) if is_watched(channel)][:CHANNELS]
    if not columns or header.format == "string" or not len(chunk.times):
        return None
    # By arrival, since a source's clock may be another PC's.
    times = now - np.clip(chunk.times[-1] - np.asarray(chunk.times, float), 0, 10)
    starts = np.unique((times * BINS_A_SECOND).astype(np.int64), return_index=True)[1]
    values, channels = chunk.values[:, columns], [header.channels[column] for column in columns]
    low, high = (join.reduceat(values, starts).astype(float) for join in (np.minimum, np.maximum))
    names, units = [c.name for c in channels], [c.unit for c in channels]
    return SignalPreview(header.device, names, units, times[starts], low, high, header.name if chunk.secondary else "")


def contacts(header: StreamHeader, window: Samples, rate: float, mains_hz: float) -> dict[str, str]:
    """From channels × the last samples: what is wrong with each electrode, or ''."""
    pairs = list(zip(header.channels, window, strict=True))
    if header.name.endswith("Contact-Quality"):
        rated = [
            (channel.name, values[-1])
            for channel, values in pairs
            if channel.name[:1].isupper() and len(channel.name) < 5
        ]
        return {name: "poor contact" * bool(quality < GOOD_CONTACT) for name, quality in rated}
    wave = np.exp(2j * np.pi * mains_hz * np.arange(window.shape[1]) / (rate or 1)) * (rate > 2.1 * mains_hz)
    return {
        channel.name: "hum"
        * bool(2 * abs(np.mean((values - values.mean()) * wave)) * (channel.microvolts or 0) > HUM_MICROVOLTS)
        for channel, values in pairs
        if is_watched(channel)
    }

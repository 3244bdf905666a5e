"""Reading a dense recording in outline: an excerpt of all channels, and in full only those that can carry events."""

from collections.abc import Sequence

from affectrig.data.channels import Channel

EXCERPT_VALUES = 2_000_000
DENSE_VALUES = 10_000_000
"""A stream with more samples × channels than this is read in outline, if an outline is asked for."""
MOST_UNKNOWN = 8
"""A few channels of unknown kind may be pulse lines. Many are taken to be electrodes."""


def event_columns(channels: Sequence[Channel]) -> list[int]:
    """Return the columns that an outline reads in full. One signal is among them, to show repeated packets."""
    unknown = [n for n, channel in enumerate(channels) if channel.kind == "other" and not channel.auxiliary]
    columns = [n for n, channel in enumerate(channels) if channel.auxiliary or channel.kind == "trigger"]
    signals = [n for n, channel in enumerate(channels) if channel.is_signal] or unknown
    return sorted({*columns, *signals[:1], *(unknown if len(unknown) <= MOST_UNKNOWN else [])})

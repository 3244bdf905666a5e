"""The edges of a channel that a codes table names: a pulse line, or a channel that holds several codes."""

import numpy as np

from affectrig.data.channel_map import column_index
from affectrig.data.pulses import pulse_edges
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.errors import UserError, suggest
from affectrig.io.tables import TableRow
from affectrig.phrases import first_few

IS_RISING = {"rising": True, "rise": True, "up": True, "falling": False, "fall": False, "down": False}


def edge_times(row: TableRow, contents: Contents, original: Contents, notes: list[str]) -> list[float]:
    """The times of the edges that a row asks for. `original` has the channels under the file's own names."""
    if row["edge"].lower() not in IS_RISING:
        raise row.error(f"the edge is '{row['edge']}'.", suggest(row["edge"], ("rising", "falling")))
    is_rising = IS_RISING[row["edge"].lower()]
    stream, column = _channel(row, contents, original)
    values = np.nan_to_num(stream.samples[:, column], posinf=0, neginf=0)  # many files leave 'no code' empty
    if not len(values) or not np.ptp(values):
        return []
    if _is_stepwise(values, stream.rate) and (edges := _code_edges(row, stream, values, is_rising, notes)) is not None:
        return edges
    pulses = pulse_edges(stream, column)
    if pulses is None or _has_smaller_pulses(values):
        raise row.error(
            f"channel {row['channel']} is no pulse line: it keeps neither to two levels, nor to a resting level "
            "and codes.",
            "Check the channel, or list its codes in a column 'code'.",
        )
    return [float(time) for time in (pulses.rising if is_rising else pulses.falling)]


def _channel(row: TableRow, contents: Contents, original: Contents) -> tuple[Recording, int]:
    for source in (contents, original):
        places = [(stream, column) for stream in source for column in range(len(stream.channels))]
        names = [stream.channels[column].name for stream, column in places]
        if row["channel"] in names:
            break
    try:
        return places[column_index(row["channel"], names)]
    except UserError as error:
        raise row.error(f"the recording: {error}", "") from None


def _is_stepwise(values: Samples, rate: float) -> bool:
    """Whether the channel is free of noise, which would change it at nearly every sample."""
    return bool(np.count_nonzero(np.diff(values)) <= min(max(0.02, 20 / rate), 0.5) * len(values))


def _code_edges(
    row: TableRow, stream: Recording, values: Samples, is_rising: bool, notes: list[str]
) -> list[float] | None:
    """Each change from or to the resting level, which is the level that most changes involve. None if there is none."""
    if values.min() >= 2**16 and np.array_equal(values, values.round()):
        values = values.astype(np.int64) & 0xFFFF  # BioSemi keeps its own status above the trigger bits
    changes = np.flatnonzero(np.diff(values)) + 1
    changes = changes[~np.isin(changes, [segment.start for segment in stream.segments])]
    before, after = values[changes - 1], values[changes]
    levels, counts = np.unique([before, after], return_counts=True)
    if not len(changes):
        return []
    if 2 * counts.max() < len(changes):
        return None
    rest = levels[counts.argmax()]
    is_edge = (before == rest) | (after == rest)
    if len(levels) > 2:
        codes = first_few([f"{level:g}" for level in levels if level != rest], 12)
        note = f"{row['channel']} rests at {rest:g} and holds the codes {codes}. The edges of all of them count."
        if not is_edge.all():
            note += f" Changes from one code straight to another do not ({np.count_nonzero(~is_edge)} of them)."
        if note not in notes:
            notes.append(note)
    return [float(time) for time in stream.times[changes[is_edge & ((after > before) == is_rising)]]]


def _has_smaller_pulses(values: Samples) -> bool:
    """Whether a noisy line also has pulses too low to reach the middle of its range, which would be lost."""
    height = (values - values.min()) / np.ptp(values)
    height = 1 - height if np.median(height) > 0.5 else height
    low, middle = (np.count_nonzero(np.diff(height > level)) for level in (0.2, 0.5))
    return bool(low > 1.1 * middle)

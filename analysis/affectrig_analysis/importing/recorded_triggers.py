"""Finds trial onsets in a recording: at its event codes, at the edges of a channel, or by matching a log to them."""

import numpy as np
from numpy.typing import NDArray

from affectrig.config.channel_map import column_index
from affectrig.data.pulses import event_code, pulse_edges
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig.errors import UserError, suggest
from affectrig.io.tables import TableRow
from affectrig.phrases import first_few
from affectrig_analysis.importing.alignment.matching import find_fits, fit_line, nearest
from affectrig_analysis.importing.alignment.recognition import clock_spans

TOLERANCE_SECONDS = 0.05
"""A logged onset matches a trigger within this time plus one sample."""
MIN_MATCHED_SHARE = 0.8
"""The fraction of the trials within the recording whose trigger must be found."""
_ANCHORS = 5

IS_RISING = {"rising": True, "rise": True, "up": True, "falling": False, "fall": False, "down": False}


def code_times(code: str, contents: Contents) -> list[float]:
    """Return the times of the events with this code.

    Letter case matters, because COBI's b and B are different codes. It is ignored only if a longer code has no match.
    """
    number = event_code(code) if code[0].isdigit() else None
    exact = [t for t, value in contents.events if value == code or (number is not None and event_code(value) == number)]
    loose = [t for t, value in contents.events if len(code) > 1 and value.casefold() == code.casefold()]
    return sorted(set(exact or loose))


def list_event_codes(contents: Contents) -> str:
    """List the recording's first few event codes, for an error message."""
    return first_few(list(dict.fromkeys(event.value for event in contents.events)), 12) or "none"


def onsets_by_triggers(rows: list[TableRow], onsets: Times, contents: Contents, notes: list[str]) -> Times:
    """Convert the onsets in another program's log to seconds from the recording's first sample.

    Each trial begins at its recorded trigger. If that was lost, the onset is predicted from a linear fit to the others.
    """
    for row in rows:
        if not row["code"]:
            raise row.error("the trial has no trigger code.", "Fill it in, or give --first-onset in place of code=.")
    spans, path = clock_spans(contents), rows[0].file
    start, length = spans[0][0], spans[-1][1] - spans[0][0]
    codes = np.array([row["code"] for row in rows])
    triggers = {code: np.array(times) - start for code in set(codes) if (times := code_times(code, contents))}
    if not triggers:
        cause = f"none of its codes is in the recording, whose events are: {list_event_codes(contents)}."
        raise UserError(cause, "Check code= in --columns.", file=path)
    period = 1 / max(stream.rate for stream in contents)
    tolerance = TOLERANCE_SECONDS + period

    def matching_triggers(predicted: Times) -> Times:
        """Return the time of the trigger near each predicted onset, or NaN where there is none."""
        found = np.full(len(onsets), np.nan)
        for code, times in triggers.items():
            found[codes == code] = times[nearest(predicted[codes == code], times)]
        return np.where(np.abs(found - predicted) <= tolerance, found, np.nan)

    fits = find_fits(np.sort(onsets), np.unique(np.concatenate([*triggers.values()])), tolerance, period)
    scaled = onsets * (fits[0].slope if fits else 1.0)
    offsets = _possible_offsets(scaled, codes, triggers)
    counts = np.array([np.isfinite(matching_triggers(scaled + offset)).sum() for offset in offsets])
    best = offsets[counts.argmax()]
    matched = np.isfinite(first_matches := matching_triggers(scaled + best))
    fit = fit_line(onsets[matched], first_matches[matched], tolerance / 10)
    predicted = fit.to_run_clock(onsets)
    matched = np.isfinite(found := matching_triggers(predicted))
    recorded = ((predicted > -tolerance) & (predicted < length + tolerance)).sum()
    if matched.sum() < max(MIN_MATCHED_SHARE * recorded, len(rows) / 2, min(len(rows), 3)):
        raise UserError(
            f"at best {matched.sum()} of its {len(rows)} trials have their trigger in the recording at the right time.",
            "Check that the table and the recording are of the same session, and check code= and any --rate.",
            file=path,
        )
    if counts[np.abs(offsets - best) > 2 * tolerance].max(initial=0) >= counts.max():
        raise UserError(
            "its trials fit the recording's triggers equally well in more than one place.",
            "Give --first-onset in place of code=. 'affectrig inspect' shows the recording's events.",
            file=path,
        )
    worst = 1000 * np.abs(found - predicted)[matched].max()
    notes.append(
        f"{matched.sum()} of the {len(rows)} trials of {path.name} begin at their triggers, "
        f"whose spacing agrees with the table's within {worst:.0f} ms."
    )
    if not matched.all():
        lines = first_few([str(row.line) for row, is_matched in zip(rows, matched, strict=True) if not is_matched], 8)
        notes.append(f"trials without a trigger are placed by the table's times (line {lines}).")
    return np.where(matched, found, predicted)


def _possible_offsets(onsets: Times, codes: NDArray[np.str_], triggers: dict[str, Times]) -> Times:
    """Return every offset that aligns one of a few trials, spread over the session, with a trigger of its code."""
    coded = np.flatnonzero(np.isin(codes, list(triggers)))
    anchors = coded[np.linspace(0, len(coded) - 1, _ANCHORS).astype(int)]
    return np.unique(np.concatenate([triggers[codes[index]] - onsets[index] for index in anchors]))


def edge_times(row: TableRow, contents: Contents, original: Contents, notes: list[str]) -> list[float]:
    """Return the times of the edges that a row of a codes table asks for.

    The channel may be a pulse line or hold several codes. `original` has the channels under the file's own names.
    """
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
    """Find the stream and column of a row's channel, by its mapped name, its original name or its number."""
    for source in (contents, original):
        locations = [(stream, column) for stream in source for column in range(len(stream.channels))]
        names = [stream.channels[column].name for stream, column in locations]
        if row["channel"] in names:
            break
    try:
        return locations[column_index(row["channel"], names)]
    except UserError as error:
        raise row.error(f"the recording: {error}", "") from None


def _is_stepwise(values: Samples, rate: float) -> bool:
    """Whether the channel is digital. Analogue noise would change its value at nearly every sample."""
    return bool(np.count_nonzero(np.diff(values)) <= min(max(0.02, 20 / rate), 0.5) * len(values))


def _code_edges(
    row: TableRow, stream: Recording, values: Samples, is_rising: bool, notes: list[str]
) -> list[float] | None:
    """Return the times at which a digital channel leaves or returns to its resting level.

    The resting level is the one that most changes involve. If there is no such level, the result is None.
    """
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
    """Whether an analogue line also has pulses below the middle of its range, which thresholding would miss."""
    height = (values - values.min()) / np.ptp(values)
    height = 1 - height if np.median(height) > 0.5 else height
    low, middle = (np.count_nonzero(np.diff(height > level)) for level in (0.2, 0.5))
    return bool(low > 1.1 * middle)

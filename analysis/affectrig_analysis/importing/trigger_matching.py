"""Puts the trials of another program's log on a recording's clock, by the trigger that was sent at each onset."""

import numpy as np
from numpy.typing import NDArray

from affectrig.data.pulses import event_code
from affectrig.data.recording import Contents, Times
from affectrig.errors import UserError
from affectrig.io.tables import TableRow
from affectrig.phrases import first_few
from affectrig_analysis.importing.alignment.matching import find_fits, fit_line, nearest
from affectrig_analysis.importing.alignment.recognition import clock_spans

TOLERANCE_SECONDS = 0.05
LEAST_MATCHED = 0.8
_ANCHORS = 5


def code_times(code: str, contents: Contents) -> list[float]:
    """The times of a code's events. Letter case counts, as COBI's b and B differ, unless nothing matches then."""
    number = event_code(code) if code[0].isdigit() else None
    exact = [t for t, value in contents.events if value == code or (number is not None and event_code(value) == number)]
    loose = [t for t, value in contents.events if len(code) > 1 and value.casefold() == code.casefold()]
    return sorted(set(exact or loose))


def events_held(contents: Contents) -> str:
    return first_few(list(dict.fromkeys(event.value for event in contents.events)), 12) or "none"


def onsets_by_triggers(rows: list[TableRow], onsets: Times, contents: Contents, notes: list[str]) -> Times:
    """Each trial's onset in seconds from the recording's first sample.

    That is the time of its trigger. A trial whose trigger was lost is placed by the line through the others.
    """
    for row in rows:
        if not row["code"]:
            raise row.error("the trial has no trigger code.", "Fill it in, or give --first-onset in place of code=.")
    spans, path = clock_spans(contents), rows[0].file
    start, length = spans[0][0], spans[-1][1] - spans[0][0]
    codes = np.array([row["code"] for row in rows])
    triggers = {code: np.array(times) - start for code in set(codes) if (times := code_times(code, contents))}
    if not triggers:
        cause = f"none of its codes is in the recording, whose events are: {events_held(contents)}."
        raise UserError(cause, "Check code= in --columns.", file=path)
    period = 1 / max(stream.rate for stream in contents)
    tolerance = TOLERANCE_SECONDS + period

    def partners(predicted: Times) -> Times:
        """The time of each trial's trigger, or NaN."""
        found = np.full(len(onsets), np.nan)
        for code, times in triggers.items():
            found[codes == code] = times[nearest(predicted[codes == code], times)]
        return np.where(np.abs(found - predicted) <= tolerance, found, np.nan)

    fits = find_fits(np.sort(onsets), np.unique(np.concatenate([*triggers.values()])), tolerance, period)
    scaled = onsets * (fits[0].slope if fits else 1.0)
    offsets = _possible_offsets(scaled, codes, triggers)
    counts = np.array([np.isfinite(partners(scaled + offset)).sum() for offset in offsets])
    best = offsets[counts.argmax()]
    matched = np.isfinite(first_partners := partners(scaled + best))
    fit = fit_line(onsets[matched], first_partners[matched], tolerance / 10)
    predicted = fit.to_ours(onsets)
    matched = np.isfinite(found := partners(predicted))
    recorded = ((predicted > -tolerance) & (predicted < length + tolerance)).sum()
    if matched.sum() < max(LEAST_MATCHED * recorded, len(rows) / 2, min(len(rows), 3)):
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
    """Each offset that lays one of a few trials, spread over the session, on a trigger with its code."""
    coded = np.flatnonzero(np.isin(codes, list(triggers)))
    anchors = coded[np.linspace(0, len(coded) - 1, _ANCHORS).astype(int)]
    return np.unique(np.concatenate([triggers[codes[index]] - onsets[index] for index in anchors]))

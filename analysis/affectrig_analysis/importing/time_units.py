"""Refuses times in a table that cannot be seconds, and names the unit that they are likely in.

A unit that --columns states is believed, unless it gives trials that cannot be scored.
"""

import numpy as np

from affectrig.data.recording import Contents
from affectrig.io.tables import TableRow
from affectrig_analysis.importing.alignment.recognition import clock_spans
from affectrig_analysis.importing.column_map import MappedTable
from affectrig_analysis.importing.listed_trial import ListedTrial

SHORTEST_IN_MS = 10
"""No stimulus or delay in milliseconds is smaller than this, so a smaller number is taken to be seconds."""
OVERLAP = 4
"""A typical trial that lasts this many times the interval between onsets is in another unit."""


def unit_remedy(table: MappedTable, name: str) -> str:
    """What to do about a column whose values are too large."""
    if table.stated_unit(name) == "ms":
        return "Check the column and its unit."
    return f"If the column is in milliseconds, give {table.option_for(name, 'ms')}."


def recording_length(contents: Contents) -> float:
    spans = clock_spans(contents)
    return spans[-1][1] - spans[0][0]


def check_onsets(
    table: MappedTable, name: str, trials: list[ListedTrial], contents: Contents, notes: list[str]
) -> None:
    """Most onsets must lie in the recording. `name` is the column that they come from."""
    length = recording_length(contents)
    outside = [trial for trial in trials if not 0 <= trial.onset <= length]
    latest = max(trial.onset for trial in trials)
    if 2 * len(outside) > len(trials) or latest > 10 * length:
        remedies = [unit_remedy(table, name)] if length < latest <= 1000 * length else []
        if name == "onset" and length < latest <= length * max(stream.rate for stream in contents):
            remedies.append("If it counts samples, divide it by the sampling rate.")
        if name != "delay":
            remedies.append("Times count from the recording's first sample; for another clock, give --first-onset.")
        raise outside[0].row.error(
            f"{len(outside)} of {len(trials)} onsets lie outside the recording, which lasts {length:.1f} s.",
            " ".join([*remedies, "Check any --rate too."]),
        )
    if outside:
        line = outside[0].row.line
        notes.append(f"line {line} of {table.path.name} lies outside the recording ({len(outside)} in all).")


def check_durations(table: MappedTable, trials: list[ListedTrial], contents: Contents) -> None:
    """A typical trial must fit the recording, and must not span several later ones. The trials are in order."""
    name = "end" if "end" in table.entries else "duration"
    typical = sorted(trials, key=lambda trial: trial.duration)[len(trials) // 2]
    duration, length = typical.duration, recording_length(contents)
    if duration > 1.5 * length:
        cause = f"the trial lasts {duration:g} s, and the whole recording {length:.1f} s."
        raise typical.row.error(cause, unit_remedy(table, name))
    if table.stated_unit(name) == "ms" and duration < SHORTEST_IN_MS / 1000:
        cause = f"the trial lasts {1000 * duration:g} ms."
        raise typical.row.error(cause, f"If the column is in seconds, give {table.option_for(name, 's')}.")
    interval = _interval([trial.onset for trial in trials if trial.block == typical.block])
    cause = f"the trial lasts {duration:g} s, but one begins every {interval:.3g} s."
    if table.stated_unit("onset") == "ms" and duration > 50 * interval and duration < SHORTEST_IN_MS:
        raise typical.row.error(cause, f"If the onsets are in seconds, give {table.option_for('onset', 's')}.")
    if not table.stated_unit(name) and duration >= SHORTEST_IN_MS and duration > OVERLAP * interval:
        remedy = f"{unit_remedy(table, name)} If the trials do overlap so, give {table.option_for(name, 's')}."
        raise typical.row.error(cause, remedy)


def check_delay(table: MappedTable, row: TableRow, event_times: list[float]) -> None:
    """A delay must not carry a trial past the next event of its kind."""
    delay, interval = abs(row.number("delay") or 0), _interval(event_times)
    if not table.stated_unit("delay") and delay >= SHORTEST_IN_MS and delay > interval:
        raise row.error(
            f"the delay is {delay:g} s, but this event comes every {interval:.3g} s.",
            f"{unit_remedy(table, 'delay')} If it is in seconds, give {table.option_for('delay', 's')}.",
        )


def _interval(times: list[float]) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else np.inf

"""Finds the time column of a text table, and converts it to seconds."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples, Times
from affectrig.errors import UserError

SECONDS_IN = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "min": 60.0, "minutes": 60.0}
SECONDS_IN |= {"ms": 1e-3, "msec": 1e-3, "msecs": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
TIME_NAME = re.compile(r"time|t|timestamps?|time_?stamp|seconds|sec|s|ms", re.IGNORECASE)
TIME_OF_DAY = re.compile(
    r"(?<![\d:.])(?:(?P<hours>\d{1,2}):)?(?P<minutes>\d{1,2}):(?P<seconds>\d\d)(?:[.,:](?P<fraction>\d+))?"
    r"\s*(?P<half>[AaPp][Mm])?"
)
FINEST_MILLISECONDS = 0.03
"""A time column without a unit whose step exceeds this could be in milliseconds. This step would be 33 kHz."""
RATE_TOLERANCE = 0.02
RESTART_SECONDS = 1.0
"""A clock that steps back by more than this, and stays there, was restarted. A smaller step is jitter."""
_HINTS_AT_TIME = re.compile(
    r"time|zeit|temps|tiempo|czas|時間|時刻|clock|elapsed|millis|micros\b|(?<![a-z])(ts|secs?)(?![a-z])", re.IGNORECASE
)
_UNIX_SECONDS = (9e8, 4e9)


@dataclass(frozen=True)
class Clock:
    """The sample times and the sampling rate of a table."""

    times: Times
    """Seconds from the first row."""
    rate: float
    restarts: list[float]
    """The times at which the clock began again, after a pause of unknown length."""


def time_column(channels: list[Channel], values: Samples, rate: float | None) -> int | None:
    """Find the column that is named as time, or else a rising one whose name, unit or values suggest time."""
    for column, channel in enumerate(channels):
        if TIME_NAME.fullmatch(channel.name):
            return column
    rising = [column for column, channel in enumerate(channels) if channel.name and _rises(values[:, column])]
    if hinted := [column for column in rising if _HINTS_AT_TIME.search(channels[column].name)]:
        return max(hinted, key=lambda column: bool(_stated_scale(channels[column], values[:, column])))
    for column in rising:
        if not channels[column].unit.endswith("S") and _stated_scale(channels[column], values[:, column]):  # not µS
            return column
    for column in rising:
        if rate and not channels[column].unit and _keeps_rate(values[:, column], rate):
            return column
    if channels[0].name or len(channels) < 2:
        return None
    # With no names, only Unix time or a column that rises by one small step in every row can be time.
    steps = np.diff(values[:1000, 0])
    is_even = len(steps) > 5 and steps.min() > 0 and steps.max() < min(1.5 * steps.min(), 0.5)
    is_unix = _rises(values[:, 0]) and _stated_scale(channels[0], values[:, 0])
    return 0 if is_unix or (is_even and (not rate or abs(steps.mean() * rate - 1) < RATE_TOLERANCE)) else None


def _rises(stamps: Samples) -> bool:
    """Whether a column rises throughout, unlike a reaction time or the time within each trial."""
    known = stamps[np.isfinite(stamps)]
    steps = np.diff(known[:: max(len(known) // 50, 1)])
    return len(steps) > 1 and bool(np.mean(steps > 0) > 0.95)


def _keeps_rate(stamps: Samples, rate: float) -> bool:
    """Whether a column rises by one sampling period a row, in seconds or milliseconds. A step of 1 only counts rows."""
    known = np.flatnonzero(np.isfinite(stamps))
    step = _usual_step(known, stamps[known])
    return step != 1 and any(abs(step * scale * rate - 1) < RATE_TOLERANCE for scale in (1.0, 1e-3))


def unix_start(stamps: Times) -> float | None:
    """Return the first time in seconds if the column holds Unix time, or else None."""
    scale = _stated_scale(Channel(""), stamps)
    return float(stamps[np.isfinite(stamps)][0] * scale) if scale else None


def seconds_of_day(texts: pd.Series) -> Times:
    """Convert times such as '2024-01-31 10:00:00.031' to seconds that continue past midnight. The date is ignored."""
    parts = texts.str.extract(TIME_OF_DAY)
    hours, half = parts["hours"].astype(float), parts["half"].str.lower()
    hours = hours.where(half.isna(), hours % 12 + 12 * (half == "pm"))
    fraction = ("0." + parts["fraction"].fillna("0")).astype(float)
    seconds = 3600 * hours.fillna(0) + 60 * parts["minutes"].astype(float) + parts["seconds"].astype(float) + fraction
    known = seconds.dropna()
    # Excel saves such a time as minutes and seconds only.
    cycle = 86_400 if hours.notna().any() else 3600
    return np.asarray(pd.Series(np.unwrap(known, period=cycle), known.index).reindex(texts.index), float)


def clock_of(stamps: Times, column: Channel, rate: float | None, notes: list[str]) -> Clock | None:
    """Convert a time column to seconds, and detect restarts. Return None if its values do not rise."""
    known = np.flatnonzero(np.isfinite(stamps))
    if len(known) < 2 or not (step := _usual_step(known, stamps[known])) > 0:
        return None
    scale = _scale(column, stamps, step, rate, notes)
    times, period = (stamps - stamps[known[0]]) * scale, step * scale
    if len(known) < len(stamps) or np.diff(times).min() < -RESTART_SECONDS:
        times = _without_stray_stamps(times, period)
    steps = np.diff(times)
    restarts = np.flatnonzero(steps < -RESTART_SECONDS) + 1
    if len(restarts):
        notes.append(f"its clock begins again at sample {restarts[0] + 1:,}. No trial is scored across such a place.")
        times = times + np.r_[0, np.cumsum(np.where(steps < -RESTART_SECONDS, period - steps, 0))]
    return Clock(times - times[0], 1 / period, (times[restarts] - times[0]).tolist())


def _usual_step(rows: Samples, stamps: Times) -> float:
    """Return the median step from row to row. It is measured over many rows, since rounded times repeat and jump."""
    changes = np.flatnonzero(np.diff(stamps, prepend=np.nan) != 0)
    chosen = changes[:: max(min(len(changes) // 10, 100), 1)]
    return float(np.median(np.diff(stamps[chosen]) / np.diff(rows[chosen]))) if len(chosen) > 1 else 0.0


def _without_stray_stamps(times: Times, period: float) -> Times:
    """Replace each missing or outlying timestamp by the one before it plus one period."""
    rows = np.arange(len(times))
    lateness = pd.Series(times - rows * period)
    around = lateness.dropna().rolling(5, center=True, min_periods=1).median()
    trusted = lateness.where((lateness - around).abs() < RESTART_SECONDS)
    return np.asarray(trusted.ffill().bfill().fillna(0) + rows * period)


def _stated_scale(column: Channel, stamps: Times) -> float | None:
    """Return the seconds in one unit of the column if its heading gives the unit or its values are Unix time."""
    if (unit := (column.unit or column.name).lower()) in SECONDS_IN:
        return SECONDS_IN[unit]
    level = np.nanmedian(stamps[:1000]) if np.isfinite(stamps[:1000]).any() else 0.0
    return next((s for s in (1.0, 1e-3, 1e-6, 1e-9) if _UNIX_SECONDS[0] < level * s < _UNIX_SECONDS[1]), None)


def _scale(column: Channel, stamps: Times, step: float, rate: float | None, notes: list[str]) -> float:
    """Return the seconds in one unit of the column, using `rate` if the column does not show its unit."""
    name = column.name or "1"
    if stated := _stated_scale(column, stamps):
        return stated
    if not rate:
        if step > FINEST_MILLISECONDS or column.unit:
            raise UserError(
                f"its times rise by {step:g} in each row, which could be seconds or milliseconds.",
                "Give --rate, or call the column 'time (s)' or 'time (ms)'.",
            )
        return 1.0
    nearest = min((1.0, 1e-3, 1e-6, 60.0), key=lambda scale: abs(np.log(step * scale * rate)))
    is_whole = bool(np.all(np.nan_to_num(stamps[:1000]) % 1 == 0))
    # Whole numbers that fit no unit count samples or the ticks of a clock.
    if is_whole and (step == 1 or abs(np.log(step * nearest * rate)) > np.log(1.25)):
        if step > 1:
            notes.append(f"the column '{name}' was taken to count ticks of {1000 / (step * rate):.4g} ms.")
        return 1 / (step * rate)
    return nearest

"""A study's result tables, and their files."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from affectrig.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig.tables import as_text, write_csv_text
from affectrig_analysis.session_scores import SessionScores
from affectrig_analysis.trials import Row

_KEYS = TRIAL_COLUMNS[:8]
_COUNTS = ("session", "trial", "attempt", "late_flips", "frames_shown", "dropped_frames", "sound_dropouts")


@dataclass(frozen=True)
class Results:
    folder: Path
    simulated: bool
    trials: pd.DataFrame
    ratings: pd.DataFrame
    emg: pd.DataFrame
    scales: pd.DataFrame
    left_out: pd.DataFrame
    notes: list[str]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @classmethod
    def gather(cls, folder: Path, sessions: list[SessionScores], unread: list[Row], notes: list[str]) -> "Results":
        ratings = [session.ratings for session in sessions]
        scales = _table([row for s in sessions for row in s.scales], ("block", "name", "type", "low", "high"))
        return cls(
            folder=folder,
            simulated=sessions[0].verdict.simulated,
            trials=_table([row for s in sessions for row in s.trials], TRIAL_COLUMNS, TRIAL_DETAILS),
            ratings=pd.concat([table for table in ratings if len(table)] or ratings[:1], ignore_index=True),
            emg=_table([row for s in sessions for row in s.emg], _KEYS, ("simulated",)),
            scales=scales.drop_duplicates(),
            left_out=_table([*unread, *(row for s in sessions for row in s.left_out)], (*_KEYS, "what", "reason")),
            notes=notes,
        )

    def write(self) -> None:
        tables = {
            "trials": self.trials,
            "ratings": self.ratings,
            "scales": self.scales,
            "left_out": self.left_out,
        }
        for name, table in tables.items():
            _write(self.folder / f"{name}.csv", table)
        emg_path = self.folder / "features" / "emg.csv"
        if len(self.emg):
            _write(emg_path, self.emg)
        else:
            emg_path.unlink(missing_ok=True)


def _table(rows: list[Row], first: tuple[str, ...], last: tuple[str, ...] = ()) -> pd.DataFrame:
    between = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in first + last]
    table = pd.DataFrame(rows, columns=[*first, *between, *last])
    for name in table:
        values = [row[name] for row in rows if row.get(name) is not None]
        # One missing value would otherwise turn every 7 into 7.0.
        if name in _COUNTS or (values and all(type(value) is int for value in values)):
            table[name] = table[name].astype("Int64")
    return table


def _write(path: Path, table: pd.DataFrame) -> None:
    safe = table.copy()
    for name in table.select_dtypes(exclude="number"):
        changed = {value: text for value in table[name].dropna().unique() if (text := as_text(value)) is not value}
        if changed:
            safe[name] = table[name].replace(changed)
    write_csv_text(path, safe.rename(columns=as_text).round(6).to_csv(index=False, lineterminator="\n"))

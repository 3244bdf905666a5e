"""Writes and reads ratings.csv, which holds every sample of every continuous rating."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from affectrig.io.tables import as_text, from_text
from affectrig.people.exclusions import Exclusion
from affectrig.session import Session
from affectrig.store.trial_rows import yes_no
from affectrig_analysis.features.ratings import rating_traces

NAME = "ratings.csv"
ROWS_AT_ONCE = 500_000
_COLUMNS = {"participant": str, "session": int, "block": str, "trial": int, "stimulus": str, "mode": str}
_COLUMNS |= {"dimension": str, "time": float, "value": float, "attempt": int, "simulated": str}
HEADER = ",".join(_COLUMNS) + "\n"


def rating_lines(job: tuple[Session, list[Exclusion]]) -> str:
    """Return one session's lines of the file. They are formatted directly, because pandas is many times slower."""
    (session, exclusions), lines = job, []
    attempts = [attempt for attempt in session.attempts() if not attempt.trial.practice]
    for trace in rating_traces(session, attempts, exclusions):
        key = trace.viewing
        head = _line([key.participant, key.session, key.block, key.trial, key.stimulus, trace.mode, trace.dimension])
        tail = _line([key.attempt, yes_no(session.simulated)])
        samples = zip(trace.times.round(6).tolist(), trace.values.round(6).tolist(), strict=True)
        lines += [f"{head},{time},{value if value == value else ''},{tail}\n" for time, value in samples]
    return "".join(lines)


def read_ratings(folder: Path) -> pd.DataFrame:
    return pd.concat(ratings_in_parts(folder))


def ratings_in_parts(folder: Path) -> Iterator[pd.DataFrame]:
    """Yield the file's rows a part at a time, since it can have tens of millions."""
    options = {"dtype": _COLUMNS, "keep_default_na": False, "na_values": {"value": ""}}
    with pd.read_csv(folder / NAME, chunksize=ROWS_AT_ONCE, **options) as parts:
        for part in parts:
            escaped = {cell: from_text(cell) for cell in part["stimulus"].unique() if from_text(cell) != cell}
            yield part.replace({"stimulus": escaped})


def _line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(as_text, cells))
    return text.getvalue().removesuffix("\r\n")

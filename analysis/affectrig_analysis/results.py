"""A study's result tables."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from affectrig_analysis.tables.rating_file import read_ratings


@dataclass(frozen=True)
class Tables:
    simulated: bool
    trials: pd.DataFrame
    data: pd.DataFrame
    codebook: pd.DataFrame
    timecourses: pd.DataFrame
    features: dict[str, pd.DataFrame]
    """By their names under features/."""
    scales: pd.DataFrame
    models: pd.DataFrame
    left_out: pd.DataFrame
    counts: pd.DataFrame
    notes: list[str]


@dataclass(frozen=True)
class Results(Tables):
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def emg(self) -> pd.DataFrame:
        return self.features.get("emg", self.trials.iloc[:0, :8])

    @property
    def ratings(self) -> pd.DataFrame:
        """Read from its file when it is asked for, since it can have millions of rows."""
        return read_ratings(self.folder)

"""The result tables that `score` returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from affectrig_analysis.tables.rating_file import read_ratings


@dataclass(frozen=True)
class Results:
    """The result tables of a study. Each is also a CSV file in `folder`.

    Attributes
    ----------
    folder : pathlib.Path
        The study's ``results`` folder.
    simulated : bool
        Whether the scored sessions are simulated.
    trials : pandas.DataFrame
        One row for each attempt at a trial, with its timing and answers.
    data : pandas.DataFrame
        One row for each trial, with its conditions, answers and named measures, ready for a mixed model.
    codebook : pandas.DataFrame
        The meaning, unit and range of each column of `data`.
    timecourses : pandas.DataFrame
        One row for each time bin of each named measure that has bins.
    averages : pandas.DataFrame
        One row for each named measure in each session and condition, with its trial counts and standardised
        measurement error.
    effects : pandas.DataFrame
        One row for each test of a term or a contrast, by mixed model and by ANOVA, for each dependent variable.
    features : dict of str to pandas.DataFrame
        The feature tables, by their file names in ``features/``, such as ``"emg"``.
    scales : pandas.DataFrame
        The range of each rating scale.
    models : pandas.DataFrame
        The cross-validated scores of each model, with confidence intervals and p-values.
    statistics : dict of str to pandas.DataFrame
        The descriptive statistics and tests that the report shows, by their file names in ``tables/``, such as
        ``"means-by-label"``. A table is present only if the study has the data for it.
    left_out : pandas.DataFrame
        Each session, trial, channel, rating or analysis that was left out, with the reason.
    counts : pandas.DataFrame
        How many trials of each session were begun, scored, excluded, repeated and incomplete.
    notes : list of str
        The warnings at the top of the report.
    """

    folder: Path
    simulated: bool
    trials: pd.DataFrame
    data: pd.DataFrame
    codebook: pd.DataFrame
    timecourses: pd.DataFrame
    averages: pd.DataFrame
    effects: pd.DataFrame
    features: dict[str, pd.DataFrame]
    scales: pd.DataFrame
    models: pd.DataFrame
    statistics: dict[str, pd.DataFrame]
    left_out: pd.DataFrame
    counts: pd.DataFrame
    notes: list[str]

    @property
    def report(self) -> Path:
        """The path of the HTML report."""
        return self.folder / "report.html"

    @property
    def emg(self) -> pd.DataFrame:
        """The same as ``features["emg"]``, or an empty table if the study has no EMG."""
        return self.features.get("emg", self.trials.iloc[:0, :8])

    @property
    def ratings(self) -> pd.DataFrame:
        """Every sample of every continuous rating. It can have millions of rows, so each access reads the file."""
        return read_ratings(self.folder)

    def tables_by_file(self) -> dict[str, pd.DataFrame]:
        """Return each table that is held in memory, by the path of its file within `folder`."""
        tables = {f"{name}.csv": table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}
        tables |= {f"features/{name}.csv": table for name, table in self.features.items()}
        return tables | {f"tables/{name}.csv": table for name, table in self.statistics.items()}

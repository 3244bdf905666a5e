"""Writes the tables that have a row for each window. A large study has millions, so they are built in slices."""

from collections.abc import Iterator

import pandas as pd

from affectrig_analysis.execution.result_files import ResultFiles, csv_text, slices_of
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.models.regression.analysis import RegressionResult


def write_window_tables(result: RegressionResult, workers: Workers, files: ResultFiles) -> None:
    """Write the predictions, window features and SHAP values of one regression to tables/."""
    data, parts = result.data, slices_of(len(result.data.rated))

    def write(what: str, slices: Iterator[pd.DataFrame], count: int) -> None:
        pieces = workers.stream("Tables", _text, enumerate(slices), count)
        files.write_long(f"tables/{result.file_name(what)}.csv", pieces)

    def windows(part: slice) -> pd.DataFrame:
        keys = data.keys(part)
        return keys.join(pd.DataFrame(data.features_of(part), keys.index, data.names)).assign(rated=data.rated[part])

    predictions = (result.predictions(held_out, part) for held_out in result.predicted for part in parts)
    write("predictions", predictions, len(result.predicted) * len(parts))
    write("windows", map(windows, parts), len(parts))
    if shap := result.explanation:
        values = pd.DataFrame(shap.values, shap.rows, data.names, copy=False).assign(base=shap.base)
        write("shap", (data.keys(part).join(values) for part in parts), len(parts))


def _text(numbered: tuple[int, pd.DataFrame]) -> str:
    return csv_text(numbered[1], header=not numbered[0])

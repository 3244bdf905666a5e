"""The tables with a row for each window. A large study has millions, so they are made a slice at a time."""

from collections.abc import Iterator

import pandas as pd

from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.models.regression.analysis import Dynamics
from affectrig_analysis.report.regression import name_of
from affectrig_analysis.tables.result_files import ResultFiles, csv_text, slices_of


def write_window_tables(result: Dynamics, workers: Workers, files: ResultFiles) -> None:
    rows, parts = result.rows, slices_of(len(result.rows.rated))

    def write(what: str, slices: Iterator[pd.DataFrame], count: int) -> None:
        pieces = workers.stream("Tables", _text, enumerate(slices), count)
        files.write_long(f"tables/{name_of(result, what)}.csv", pieces)

    def windows(part: slice) -> pd.DataFrame:
        keys = result.keys(part)
        return keys.join(pd.DataFrame(rows.features_of(part), keys.index, rows.names)).assign(rated=rows.rated[part])

    predictions = (result.predictions(held_out, part) for held_out in result.predicted for part in parts)
    write("predictions", predictions, len(result.predicted) * len(parts))
    write("windows", map(windows, parts), len(parts))
    if shap := result.explanation:
        values = pd.DataFrame(shap.values, shap.rows, rows.names, copy=False).assign(base=shap.base)
        write("shap", (result.keys(part).join(values) for part in parts), len(parts))


def _text(numbered: tuple[int, pd.DataFrame]) -> str:
    return csv_text(numbered[1], header=not numbered[0])

"""`affectrig train` and `affectrig predict`: keep a model of ratings, and apply it."""

from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import Jobs, OutputTable, StudyFolder, names_in, open_study, say, with_progress
from affectrig_cli.output_table import require_output_table, write_output_table

Calibration = Annotated[
    str,
    typer.Option(metavar="BLOCK", help="The block that gives each person's usual levels. By default, the practice."),
]


def train(
    study: StudyFolder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model's file to write.")],
    inputs: Annotated[
        str, typer.Option(metavar="LIST", help="Of emg, eeg, fnirs, eda, ecg and face. By default EMG, or else all.")
    ] = "",
    target: Annotated[str, typer.Option(metavar="NAME", help="A continuous rating or an answer.")] = "valence",
    model: Annotated[
        str, typer.Option(metavar="linear|forest", help="Ridge regression, or a random forest.")
    ] = "linear",
    calibration: Calibration = "",
    jobs: Jobs = None,
) -> None:
    """Fit a model that predicts a rating from the signals, print its cross-validated score, and save it."""
    from affectrig_analysis.prediction.training import summary_lines, train

    saved, notes = train(open_study(study), output, names_in(inputs), target, model, calibration, jobs, with_progress)
    say(*notes, *summary_lines(saved), f"Wrote {output}.")


def predict(
    study: StudyFolder,
    model: Annotated[Path, typer.Option("--model", metavar="MODEL", help="A file that 'train' wrote.")],
    output: OutputTable,
    calibration: Calibration = "",
    jobs: Jobs = None,
) -> None:
    """Predict the rating during each stimulus with a saved model. The study needs no ratings."""
    from affectrig_analysis.prediction.predicting import COLUMNS, predict

    require_output_table(output, [model], COLUMNS)
    table, notes = predict(open_study(study), model, calibration, jobs, with_progress)
    write_output_table(output, table)
    missing = table["prediction"].isna().mean()
    say(*notes, f"Wrote {len(table):,} rows to {output}. A gap or an artifact leaves {missing:.0%} of them empty.")

"""The commands `face`, `face-audit` and `face-train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import Files, Jobs, OutputTable, Rate, expanded, say, with_progress
from affectrig_cli.output_table import require_output_table, write_output_table

OnnxModel = Annotated[Path | None, typer.Option(metavar="YAML", help="The file that describes your own ONNX model.")]
Trained = Annotated[
    list[Path] | None, typer.Option(metavar="JSON", help="A model from face-train. Repeat the option for several.")
]


class ModelKind(StrEnum):
    HMMS = "hmms"
    UNITS = "units"
    EMOTIONS = "emotions"
    POINTS = "points"


class Fit(StrEnum):
    CLM = "clm"
    AAM = "aam"


def face(
    files: Files,
    output: OutputTable,
    points: Annotated[bool, typer.Option("--points", help="Add the 41 facial landmarks.")] = False,
    model: OnnxModel = None,
    trained: Trained = None,
    rate: Rate = None,
    jobs: Jobs = None,
) -> None:
    """Score any video, picture or tracker's table, frame by frame."""
    from affectrig_analysis.file_tools.face import FIRST_COLUMNS, score_files

    require_output_table(output, files, FIRST_COLUMNS)
    table = score_files(
        files, model=model, trained=trained, rate=rate, points=points, jobs=jobs, progress=with_progress
    )
    write_output_table(output, table)
    say(f"Found a face in {table['found'].sum():,} of {len(table):,} frames. Wrote {output}.")


def audit(
    files: Files,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TABLE", help="Also write the results as a table.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, help="How many seconds of each video to use.")] = 120,
    model: OnnxModel = None,
    trained: Trained = None,
    jobs: Jobs = None,
) -> None:
    """Test how much a video's valence and arousal change with brightness, blur, noise, motion and sensors."""
    from affectrig_analysis.file_tools.face_audit import audit_videos

    if output:
        require_output_table(output, files, ["file", "distortion"])
    table = audit_videos(files, seconds, model, trained or [], jobs, with_progress)
    say(table.to_string(index=False, float_format="%.3f"))
    if output:
        write_output_table(output, table)


def train(
    kind: Annotated[ModelKind, typer.Argument(case_sensitive=False, help="What the model is to find.")],
    tables: Annotated[list[Path], typer.Argument(metavar="TABLE...", callback=expanded, help="Your coded examples.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="JSON", help="The model's file to write.")],
    fit: Annotated[
        Fit | None, typer.Option(case_sensitive=False, help="How points are fitted.", show_default="the better")
    ] = None,
    rate: Rate = None,
) -> None:
    """Train a face model on your own labelled data: regional HMMs, action units, an emotion SVM or landmarks."""
    from affectrig_analysis.file_tools.face_training import train_model

    model = train_model(kind, tables, output, rate, fit.value if fit else None)
    lines = (f"  {name}: {value:.2f}" for name, value in model.held_out.items())
    kept = f" with the {method.upper()}" if (method := getattr(model, "method", "")) else ""
    say(f"Cross-validated across {model.folds}:", *lines, f"Wrote {output}{kept}.")

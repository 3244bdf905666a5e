"""The commands `face`, `face-weights`, `face-audit` and `face-train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import Jobs, Rate, say, with_progress

Files = Annotated[list[Path], typer.Argument(metavar="FILE...")]
OnnxModel = Annotated[Path | None, typer.Option(metavar="YAML", help="The file that describes your own ONNX model.")]
Trained = Annotated[
    list[Path] | None, typer.Option(metavar="JSON", help="A model from face-train. Repeat the option for several.")
]


class ModelKind(StrEnum):
    HMMS = "hmms"
    UNITS = "units"
    EMOTIONS = "emotions"


def face(
    files: Files,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TABLE")],
    points: Annotated[bool, typer.Option("--points", help="Add the 41 facial landmarks.")] = False,
    model: OnnxModel = None,
    trained: Trained = None,
    rate: Rate = None,
    jobs: Jobs = None,
) -> None:
    """Score any video, picture or tracker's table, frame by frame."""
    from affectrig_analysis.face_tools.scoring import score_files

    table = score_files(
        files, output, model=model, trained=trained, rate=rate, points=points, jobs=jobs, progress=with_progress
    )
    say(f"Found a face in {table['found'].sum():,} of {len(table):,} frames. Wrote {output}.")


def weights() -> None:
    """Download the face networks' weights (4 MB) from their publishers."""
    from affectrig_signals.weights import download_weights

    say(f"The weights are in {download_weights()}, and their hashes are right.")


def audit(
    files: Files,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="TABLE")] = None,
    seconds: Annotated[float, typer.Option(min=1, help="How many seconds of each video to use.")] = 120,
    model: OnnxModel = None,
    trained: Trained = None,
    jobs: Jobs = None,
) -> None:
    """Test how much a video's valence and arousal change with brightness, blur, noise and motion."""
    from affectrig.io.files import write_atomically
    from affectrig_analysis.execution.result_files import csv_bytes, require_table_name
    from affectrig_analysis.face_tools.scoring import audit_videos

    if output:
        require_table_name(output, files)
    table = audit_videos(files, seconds, model, trained or [], jobs, with_progress)
    say(table.to_string(index=False, float_format="%.3f"))
    if output:
        write_atomically(output, csv_bytes(table))


def train(
    kind: Annotated[ModelKind, typer.Argument(case_sensitive=False)],
    tables: Annotated[list[Path], typer.Argument(metavar="TABLE...")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="JSON")],
    rate: Rate = None,
) -> None:
    """Train a face model on your own labelled data: regional HMMs, action-unit regressors or an emotion SVM."""
    from affectrig_analysis.face_tools.training import train_model

    scores = train_model(kind, tables, output, rate)
    folds = "five parts of this one recording" if kind == ModelKind.UNITS and len(tables) == 1 else "participants"
    lines = (f"  {name}: {value:.2f}" for name, value in scores.items())
    say(f"Cross-validated across {folds}:", *lines, f"Wrote {output}.")

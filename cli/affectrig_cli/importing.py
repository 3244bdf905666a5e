"""`affectrig import`: imports other programs' recordings and ratings."""

from pathlib import Path
from typing import Annotated, Any

import typer

from affectrig_cli.common import Rate, StudyFolder, open_study, say


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


def import_files(
    study: StudyFolder,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help='The recordings, or a pattern such as "{participant}_*.txt".'),
    ] = None,
    participant: Annotated[
        str, typer.Option("--participant", "-p", metavar="ID", help="The participant.", show_default=False)
    ] = "",
    session: Annotated[int, typer.Option(min=1, help="The session (visit) number.")] = 1,
    device: Annotated[str, _option("--device", "NAME", "Use the channel settings of this device in rig.yaml.")] = "",
    kind: Annotated[str, _option("--as", "KIND", "The kind of signal, such as eeg, fnirs, emg, eda or pupil.")] = "",
    channels: Annotated[
        str, _option("--channels", "MAP", "The channels to use, such as 4=zygomaticus,1=palm:eda:uS.")
    ] = "",
    rate: Rate = None,
    unit: Annotated[str, _option("--unit", "U", "The unit: uV, mV or V; for fNIRS, intensity, od or uM.")] = "",
    gain: Annotated[float | None, _option("--gain", "X", "Divide the voltages by this amplifier gain.")] = None,
    spacing_mm: Annotated[float | None, _option("--spacing-mm", "MM", "The fNIRS source-detector distance.")] = None,
    events: Annotated[Path | None, _option("--events", "TABLE", "The trials that another program ran.")] = None,
    codes: Annotated[Path | None, _option("--codes", "TABLE", "Which of the file's event codes are trials.")] = None,
    ratings: Annotated[Path | None, _option("--ratings", "TABLE", "Continuous ratings. FILE is then optional.")] = None,
    rating_range: Annotated[
        tuple[float, float] | None, _option("--rating-range", "LOW HIGH", "The ends of the rating scale.")
    ] = None,
    rating_gaps: Annotated[
        str, _option("--rating-gaps", "hold|missing", "Between ratings, hold the last one or leave a gap.")
    ] = "",
    first_onset: Annotated[
        float | None, _option("--first-onset", "SECONDS", "The time in FILE at which the first trial began.")
    ] = None,
    columns: Annotated[
        str, _option("--columns", "MAP", "Column names and units, such as onset=image.started,time=jstime:ms.")
    ] = "",
) -> None:
    """Add another program's recording to a session, or create a session from it."""
    from affectrig_analysis.importing import batch
    from affectrig_analysis.importing.options import ImportOptions

    options = ImportOptions(
        device, kind, channels, rate, unit, gain, spacing_mm,
        events, codes, ratings, rating_range, rating_gaps, first_onset, columns,
    )  # fmt: skip
    for line in batch.import_files(open_study(study), files or [], options, participant, session):
        say(line)

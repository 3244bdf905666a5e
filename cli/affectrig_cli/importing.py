from pathlib import Path
from typing import Annotated, Any

import typer

from affectrig_cli.common import Rate, StudyFolder, open_study, say


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


def import_files(
    study: StudyFolder,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE...", help="Or a pattern: '{participant}_*.txt'.")
    ] = None,
    participant: Annotated[str, typer.Option("--participant", "-p", metavar="ID", show_default=False)] = "",
    session: Annotated[int, typer.Option(min=1, help="Which visit it is.")] = 1,
    device: Annotated[str, _option("--device", "NAME", "Take the channels' meaning from rig.yaml.")] = "",
    kind: Annotated[str, _option("--as", "KIND", "eeg, fnirs, emg, emg-envelope, eda, ecg …")] = "",
    channels: Annotated[str, _option("--channels", "MAP", "Such as 4=zygomaticus,5=corrugator,1=palm:eda:uS.")] = "",
    rate: Rate = None,
    unit: Annotated[str, _option("--unit", "U", "uV, mV or V; for fNIRS intensity, od or uM.")] = "",
    gain: Annotated[float | None, _option("--gain", "X", "What the amplifier multiplied the voltages by.")] = None,
    spacing_mm: Annotated[float | None, _option("--spacing-mm", "MM", "From fNIRS source to detector.")] = None,
    events: Annotated[
        Path | None, _option("--events", "TABLE", "Lists the trials of a session from elsewhere.")
    ] = None,
    codes: Annotated[Path | None, _option("--codes", "TABLE", "Turns the file's own events into trials.")] = None,
    ratings: Annotated[Path | None, _option("--ratings", "TABLE", "Continuous ratings; FILE may be left out.")] = None,
    rating_range: Annotated[tuple[float, float] | None, _option("--rating-range", "LOW HIGH", "Their scale.")] = None,
    rating_gaps: Annotated[str, _option("--rating-gaps", "hold|missing", "What a time with no rating means.")] = "",
    first_onset: Annotated[
        float | None, _option("--first-onset", "SECONDS", "When in FILE the first trial began.")
    ] = None,
    columns: Annotated[
        str, _option("--columns", "MAP", "The tables' columns, such as onset=image.started,time=jstime:ms.")
    ] = "",
) -> None:
    """Add another program's recording to a session, or make a session of it."""
    from affectrig_analysis.importing import patterns
    from affectrig_analysis.importing.options import ImportOptions

    options = ImportOptions(
        device,
        kind,
        channels,
        rate,
        unit,
        gain,
        spacing_mm,
        events,
        codes,
        ratings,
        rating_range,
        rating_gaps,
        first_onset,
        columns,
    )
    for line in patterns.import_files(open_study(study), files or [], options, participant, session):
        say(line)

"""`affectrig export`: writes a study as a BIDS data set."""

from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, names_in, say, with_progress


def export(
    study: StudyFolder,
    bids: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the data set.")],
    typed_answers: Annotated[bool, typer.Option("--typed-answers", help="Include what participants typed.")] = False,
    dates: Annotated[bool, typer.Option("--dates", help="Include the real dates and times.")] = False,
    video: Annotated[bool, typer.Option("--video", help="Include the face video.")] = False,
    voice: Annotated[bool, typer.Option("--voice", help="Include the recordings of the voice.")] = False,
    stimuli: Annotated[bool, typer.Option("--stimuli", help="Include the stimulus files, except NAPS.")] = False,
    roster_columns: Annotated[
        str,
        typer.Option(metavar="NAMES", help="Roster columns to include, such as age,sex.", show_default=False),
    ] = "",
) -> None:
    """Write the study as a BIDS data set. Identifying data are included only if you ask for them."""
    from affectrig.people.identifying import VIDEO, VOICE
    from affectrig.study import Study
    from affectrig_analysis.bids.dataset import export_bids
    from affectrig_analysis.bids.session_files import Disclosure

    recordings = tuple(kind for kind, is_named in ((VIDEO, video), (VOICE, voice)) if is_named)
    disclosure = Disclosure(typed_answers, dates, recordings, stimuli, names_in(roster_columns))
    say(*export_bids(Study(study), bids, disclosure, lambda sessions: with_progress(sessions, "Exporting")))

"""`affectrig merge`: combines two copies of a study."""

from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, open_study, say


def merge(study: StudyFolder, other: Annotated[Path, typer.Argument(help="The other PC's copy of the study.")]) -> None:
    """Copy in the runs that were recorded on another PC."""
    from affectrig.people.merge import merge as merge_studies

    copied = merge_studies(open_study(study), open_study(other))
    say(*(copied or ["Nothing to copy: every run is here already."]))

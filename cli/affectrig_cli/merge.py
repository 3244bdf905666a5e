from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, say


def merge(study: StudyFolder, other: Annotated[Path, typer.Argument(help="The other PC's copy of the study.")]) -> None:
    """Bring in the runs that were made on another PC."""
    from affectrig.merge import merge as merge_studies
    from affectrig.study import Study

    copied = merge_studies(Study(study), Study(other))
    say(*(copied or ["Nothing to copy: every run is here already."]))

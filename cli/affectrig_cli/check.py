from typing import Annotated

import typer

from affectrig_cli.common import RigChoice, StudyFolder, open_study, say


def check(
    study: StudyFolder,
    rig: RigChoice = "",
    participants: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=2000, help="Show the balance over so many.")
    ] = None,
) -> None:
    """Open every stimulus, name every fault, and print a session's length and disk need."""
    from affectrig_experiment.launch.checking import check_study

    say(*check_study(open_study(study), rig, participants))

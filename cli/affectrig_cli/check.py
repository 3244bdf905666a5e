"""`affectrig check`: finds the faults in a study before anyone takes part."""

from typing import Annotated

import typer

from affectrig_cli.common import RigChoice, StudyFolder, open_study, say


def check(
    study: StudyFolder,
    rig: RigChoice = "",
    participants: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=2000, help="Show the counterbalancing for N participants.")
    ] = None,
) -> None:
    """Check the study and open every stimulus, then list all faults and a session's duration and disk space."""
    from affectrig_experiment.launch.checking import check_study

    say(*check_study(open_study(study), rig, participants))

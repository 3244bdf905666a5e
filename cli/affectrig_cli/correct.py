from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, open_study, say


def correct(
    study: StudyFolder,
    participants: Annotated[list[str], typer.Option("--participant", "-p", metavar="ID", help="Repeat it for more.")],
    device: Annotated[str, typer.Option(metavar="NAME", help="Its name in rig.yaml.")],
    session: Annotated[int, typer.Option(min=1, help="Which visit it is.")] = 1,
    channels: Annotated[str, typer.Option(metavar="MAP", help="Such as 1=zygomaticus,2=corrugator.")] = "",
    unit: Annotated[str, typer.Option(metavar="U", help="uV, mV or V; for fNIRS intensity, od or uM.")] = "",
) -> None:
    """Correct channels that were recorded under a wrong name or unit. With neither option, list them."""
    from affectrig.store import channel_correction

    opened = open_study(study)
    sessions = [opened.session(participant, session) for participant in participants]
    say(*channel_correction.correct(sessions, device, channels, unit))

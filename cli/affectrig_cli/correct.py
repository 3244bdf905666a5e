"""`affectrig correct`: corrects the channel names or units of recorded sessions."""

from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, open_study, say


def correct(
    study: StudyFolder,
    participants: Annotated[
        list[str],
        typer.Option("--participant", "-p", metavar="ID", help="A participant. Repeat the option for several."),
    ],
    device: Annotated[str, typer.Option(metavar="NAME", help="The device's name in rig.yaml.")],
    session: Annotated[int, typer.Option(min=1, help="The session (visit) number.")] = 1,
    channels: Annotated[
        str, typer.Option(metavar="MAP", help="The correct names, such as 1=zygomaticus,2=corrugator.")
    ] = "",
    unit: Annotated[
        str, typer.Option(metavar="U", help="The correct unit: uV, mV or V; for fNIRS, intensity, od or uM.")
    ] = "",
) -> None:
    """Correct channels that were recorded with a wrong name or unit. Without --channels or --unit, list them."""
    from affectrig.store import channel_correction

    opened = open_study(study)
    sessions = [opened.session(participant, session) for participant in participants]
    say(*channel_correction.correct(sessions, device, channels, unit))

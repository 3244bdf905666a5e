"""`affectrig participants`: lists, adds, relabels and withdraws participants."""

from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, id_range, open_study, say

app = typer.Typer(no_args_is_help=True, help="List, add, relabel or withdraw participants.")


@app.command("list")
def list_participants(study: StudyFolder) -> None:
    """List each participant's consents and sessions, and the vendors' files that are not yet imported."""
    from affectrig.people.overview import COLUMNS, participant_rows

    rows = [COLUMNS, *participant_rows(open_study(study))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


@app.command()
def add(
    study: StudyFolder, count: Annotated[int, typer.Argument(metavar="N", min=1, max=2000, help="How many.")]
) -> None:
    """Reserve N new IDs, each with its counterbalancing slot, so that several PCs can share one design."""
    names = open_study(study).list_ahead(count)
    say(f"Listed {id_range(names)}. Copy the study to each PC, and use each ID on only one of them.")


@app.command()
def relabel(
    study: StudyFolder,
    wrong: Annotated[str, typer.Argument(metavar="WRONG", help="The ID that was typed.")],
    right: Annotated[str, typer.Argument(metavar="RIGHT", help="The correct ID.")],
    session: Annotated[int | None, typer.Option(min=1, help="Relabel only this session.")] = None,
) -> None:
    """Move sessions that were run under a wrong ID to the correct one."""
    from affectrig.people import relabelling

    say(*relabelling.relabel(open_study(study), wrong, right, session))


@app.command()
def withdraw(
    study: StudyFolder,
    participant: Annotated[str, typer.Argument(metavar="ID", help="The participant.")],
    video: Annotated[bool, typer.Option("--video", help="Delete only their face video.")] = False,
    voice: Annotated[bool, typer.Option("--voice", help="Delete only the recordings of their voice.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Delete now. Otherwise, only list what would be deleted.")] = False,
) -> None:
    """Delete a participant's data."""
    from affectrig.people import withdrawal
    from affectrig.people.identifying import VIDEO, VOICE

    only = [kind for kind, is_named in ((VIDEO, video), (VOICE, voice)) if is_named]
    say(*withdrawal.withdraw(open_study(study), participant, only, yes))

from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, open_study, say

app = typer.Typer(no_args_is_help=True, help="Who has done what, wrong IDs, and withdrawal.")


@app.command("list")
def list_participants(study: StudyFolder) -> None:
    """Show each person's consents and sessions, and the vendors' files that are still missing."""
    from affectrig.people.overview import COLUMNS, participant_rows

    rows = [COLUMNS, *participant_rows(open_study(study))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


@app.command()
def add(study: StudyFolder, count: Annotated[int, typer.Argument(metavar="N", min=1, max=2000)]) -> None:
    """List N new IDs, each with its slot, so that several PCs can share one design."""
    names = open_study(study).list_ahead(count)
    say(f"Listed {names[0]}{f' to {names[-1]}' * (count > 1)}. Copy the study to each PC, and use each ID on one.")


@app.command()
def relabel(
    study: StudyFolder,
    wrong: Annotated[str, typer.Argument(metavar="WRONG")],
    right: Annotated[str, typer.Argument(metavar="RIGHT")],
    session: Annotated[int | None, typer.Option(min=1, help="Only this visit.")] = None,
) -> None:
    """Give sessions that were run under a wrong ID to the right one."""
    from affectrig.people import relabelling

    say(*relabelling.relabel(open_study(study), wrong, right, session))


@app.command()
def withdraw(
    study: StudyFolder,
    participant: Annotated[str, typer.Argument(metavar="ID")],
    video: Annotated[bool, typer.Option("--video", help="Only their face video.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Really delete. Without it, this only shows what would go.")
    ] = False,
) -> None:
    """Delete a person's data."""
    from affectrig.people import withdrawal

    say(*withdrawal.withdraw(open_study(study), participant, video, yes))

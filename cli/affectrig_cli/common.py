"""Arguments and output that several commands share."""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from affectrig.io.files import files_matching

if TYPE_CHECKING:
    from affectrig.study import Study


def expanded(paths: list[Path]) -> list[Path]:
    """Expand * and ?, which cmd.exe and PowerShell leave to the program."""
    return [found for path in paths for found in files_matching(path)]


StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
RigChoice = Annotated[
    str,
    typer.Option(
        "--rig", metavar="FILE|simulated", help="Use this rig instead of the study's rig.yaml.", show_default=False
    ),
]

Rate = Annotated[float | None, typer.Option(metavar="HZ", help="The sampling rate, for a table with no time column.")]

Browser = Annotated[bool, typer.Option(help="Open the page in a browser, when run from a terminal.")]
Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", callback=expanded, help="The files, or a pattern with *.")
]
OutputTable = Annotated[
    Path,
    typer.Option(
        "--output",
        "-o",
        metavar="TABLE",
        help="The table to write. It replaces only one of its own kind, and keeps "
        "a copy of one that has further columns.",
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="The number of processes. The default is one per core, if memory allows."),
]

T = TypeVar("T")
LOGGED_EVERY_SECONDS = 10


def open_study(folder: Path) -> "Study":
    """Open a study, first finishing any withdrawal or relabelling that was interrupted."""
    from affectrig.people.pending import finish_pending
    from affectrig.study import Study

    study = Study(folder)
    say(*finish_pending(study))
    return study


def names_in(text: str) -> tuple[str, ...]:
    """Split a comma-separated option into its names."""
    return tuple(name.strip() for name in text.split(",") if name.strip())


def id_range(ids: list[str]) -> str:
    """Describe consecutive participant IDs, as in '01 to 12'."""
    return f"{ids[0]} to {ids[-1]}" if len(ids) > 1 else ids[0]


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line)


def is_attended() -> bool:
    """Whether someone can answer in the terminal."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def open_in_browser(address: str) -> None:
    """Open a page, unless the output goes to a script or a log."""
    import webbrowser

    if sys.stdout.isatty():
        webbrowser.open(address)


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Show a progress bar while the items are consumed. If output is not a terminal, print occasional lines instead."""
    from rich.markup import escape
    from rich.progress import track

    return (
        track(items, escape(description), total, transient=True)
        if sys.stdout.isatty()
        else _logged(items, description, total)
    )


def _logged(items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    start = reported_at = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if total and done < total and time.monotonic() - reported_at > LOGGED_EVERY_SECONDS:
            reported_at = time.monotonic()
            say(f"{description}: {done} of {total}, about {(reported_at - start) * (total / done - 1):.0f} s left")

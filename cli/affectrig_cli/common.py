"""Arguments and output that several commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
RigChoice = Annotated[
    str,
    typer.Option("--rig", metavar="FILE|simulated", help="Instead of the study's rig.yaml.", show_default=False),
]

Rate = Annotated[float | None, typer.Option(metavar="HZ", help="For a table with no time column.")]

T = TypeVar("T")


def names_in(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line)


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    from rich.progress import track

    return track(items, description, total, transient=True, disable=not sys.stdout.isatty())

"""`affectrig inspect`: describes a recording."""

import json
from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import Rate, say


def inspect(
    file: Annotated[Path, typer.Argument(help="A recording, in any format that 'import' reads.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the description as JSON.")] = False,
    rate: Rate = None,
) -> None:
    """List a recording's streams, channels and events."""
    from affectrig.data.inspection import describe, describe_in_words
    from affectrig.io.formats.reading import read_outline

    description = describe(read_outline(file, rate))
    say(*([json.dumps(description)] if as_json else describe_in_words(description)))

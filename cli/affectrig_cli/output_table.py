"""Writes the table that a command is given with -o, without losing what a lab keeps in a file of that name."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from affectrig.errors import UserError
from affectrig.io.files import unused_path, write_atomically
from affectrig_cli.common import say

if TYPE_CHECKING:
    import pandas as pd

LONGEST_HEADER = 100_000


def require_output_table(output: Path, inputs: Sequence[Path], first_columns: Sequence[str]) -> None:
    """Refuse an output that is no CSV file, or that holds anything but an earlier table with these first columns.

    A study's roster and manifests are CSV files too. This is called before the work, which can take hours.
    """
    if output.suffix.lower() != ".csv" or output.resolve() in map(Path.resolve, inputs):
        raise UserError("the table needs a name of its own that ends in .csv.", "Give another with -o.", file=output)
    if any(header := _header(output)) and header[: len(first_columns)] != list(first_columns):
        raise UserError("it holds another table, and is not overwritten.", "Give another name with -o.", file=output)


def write_output_table(output: Path, table: "pd.DataFrame") -> None:
    """Write the table. An earlier one is kept beside it if it has further columns, such as a lab's own coding."""
    from affectrig_analysis.execution.result_files import csv_bytes

    if further := [name for name in _header(output) if name not in table]:
        kept = unused_path(output.with_stem(f"{output.stem}-earlier"))
        write_atomically(kept, output.read_bytes())
        say(f"{output} had columns that the new table lacks, such as '{further[0]}'. It is kept as {kept.name}.")
    write_atomically(output, csv_bytes(table))


def _header(path: Path) -> list[str]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return next(csv.reader([file.readline(LONGEST_HEADER).strip()]))

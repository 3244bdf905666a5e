"""`affectrig voice`: measures the speech in sound files."""

from typing import Annotated

import typer

from affectrig_cli.common import Files, Jobs, OutputTable, say, with_progress
from affectrig_cli.output_table import require_output_table, write_output_table


def voice(
    files: Files,
    output: OutputTable,
    whisper: Annotated[bool, typer.Option("--whisper", help="Add the Whisper embedding.")] = False,
    jobs: Jobs = None,
) -> None:
    """Measure the pitch, intensity, timing and quality of the speech in each sound file."""
    from affectrig_analysis.file_tools.voice import FIRST_COLUMNS, cautions, measure_files

    require_output_table(output, files, FIRST_COLUMNS)
    table = measure_files(files, whisper, jobs, with_progress)
    write_output_table(output, table)
    say(f"Found speech in {table['found'].sum():,} of {len(table):,} files. Wrote {output}.")
    for caution in cautions(table):
        say(caution)

"""`affectrig voice`: measures the speech in sound files."""

from typing import Annotated

import typer

from affectrig_cli.common import Files, Jobs, OutputTable, say, with_progress


def voice(
    files: Files,
    output: OutputTable,
    whisper: Annotated[bool, typer.Option("--whisper", help="Add the Whisper embedding.")] = False,
    jobs: Jobs = None,
) -> None:
    """Measure the pitch, intensity, timing and quality of the speech in each sound file."""
    from affectrig_analysis.file_tools.voice import cautions, measure_files

    table = measure_files(files, output, whisper, jobs, with_progress)
    say(f"Found speech in {table['found'].sum():,} of {len(table):,} files. Wrote {output}.")
    for caution in cautions(table):
        say(caution)

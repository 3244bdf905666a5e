"""`affectrig pose`: tracks the body in videos and pictures."""

from affectrig_cli.common import Files, Jobs, OutputTable, say, with_progress
from affectrig_cli.output_table import require_output_table, write_output_table


def pose(files: Files, output: OutputTable, jobs: Jobs = None) -> None:
    """Track the body in any video or picture, with its movement, lean, shrugs and a hand over the face."""
    from affectrig_analysis.file_tools.pose import FIRST_COLUMNS, track_files

    require_output_table(output, files, FIRST_COLUMNS)
    table = track_files(files, jobs, with_progress)
    write_output_table(output, table)
    say(f"Found a body in {table['found'].sum():,} of {len(table):,} frames. Wrote {output}.")

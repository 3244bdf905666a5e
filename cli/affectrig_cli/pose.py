"""`affectrig pose`: tracks the body in videos and pictures."""

from affectrig_cli.common import Files, Jobs, OutputTable, say, with_progress


def pose(files: Files, output: OutputTable, jobs: Jobs = None) -> None:
    """Track the body in any video or picture, with its movement, lean, shrugs and a hand over the face."""
    from affectrig_analysis.file_tools.pose import track_files

    table = track_files(files, output, jobs, with_progress)
    say(f"Found a body in {table['found'].sum():,} of {len(table):,} frames. Wrote {output}.")

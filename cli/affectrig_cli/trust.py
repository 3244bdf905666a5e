"""`affectrig trust`: allows a study's own Python code to run."""

from affectrig_cli.common import StudyFolder, open_study, say


def trust(study: StudyFolder) -> None:
    """Allow this study's Python files to run on this PC, until they change. They run with all your permissions."""
    from affectrig import own_code

    files = own_code.trust(open_study(study))
    say(f"Trusted, until they change: {', '.join(files)}." if files else "This study names no Python file.")

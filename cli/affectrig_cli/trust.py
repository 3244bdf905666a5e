from affectrig_cli.common import StudyFolder, open_study, say


def trust(study: StudyFolder) -> None:
    """Let this study's own Python files run on this PC, as they are now. They can do whatever you can."""
    from affectrig import own_code

    files = own_code.trust(open_study(study))
    say(f"Trusted, until they change: {', '.join(files)}." if files else "This study names no Python file.")

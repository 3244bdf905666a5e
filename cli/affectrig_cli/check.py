from affectrig_cli.common import RigChoice, StudyFolder, open_study, say


def check(study: StudyFolder, rig: RigChoice = "") -> None:
    """Open every stimulus, name every fault, and print a session's length and disk need."""
    from affectrig_experiment.checking import check_study

    say(*check_study(open_study(study), rig))

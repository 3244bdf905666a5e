from affectrig_cli.common import RigChoice, StudyFolder, say


def check(study: StudyFolder, rig: RigChoice = "") -> None:
    """Open every stimulus, name every fault, and print a session's length and disk need."""
    from affectrig.study import Study
    from affectrig_experiment.checking import check_study

    say(*check_study(Study(study), rig))

"""`affectrig power`: estimates the sample size from a pilot study."""

from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, open_study, say, with_progress


def power(
    study: StudyFolder,
    measure: Annotated[str, typer.Option(metavar="NAME", help="A measure of results/effects.csv.")],
    difference: Annotated[float, typer.Option(metavar="X", help="The difference to find, in the measure's unit.")],
    block: Annotated[str, typer.Option(metavar="NAME", help="Its block, if it has several.")] = "",
    contrast: Annotated[
        str, typer.Option(metavar="NAME", help="By default, the first planned contrast or the first pair of labels.")
    ] = "",
    power: Annotated[float, typer.Option(metavar="P", help="The power to reach.")] = 0.8,
) -> None:
    """Estimate the participants and stimuli that are needed, from this study's own variances."""
    from affectrig_analysis import score
    from affectrig_analysis.planning import power_lines

    pilot = open_study(study)
    say(*power_lines(pilot, score(pilot, progress=with_progress), measure, difference, block, contrast, power))

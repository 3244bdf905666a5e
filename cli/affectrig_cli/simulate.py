"""`affectrig simulate`: adds simulated participants to a study."""

from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, id_range, open_study, say, with_progress


def simulate(
    study: StudyFolder,
    participants: Annotated[int, typer.Option(min=1, max=10_000, help="The number of participants to add.")] = 12,
    effect: Annotated[
        float, typer.Option(min=-10, max=10, help="The size of the valence effect. 0 means no effect.")
    ] = 1.0,
    seed: Annotated[int | None, typer.Option(help="The random seed. The default is the study's.")] = None,
) -> None:
    """Add complete sessions of simulated participants, without opening a window."""
    from affectrig_experiment.simulation.sessions import simulate as simulate_sessions

    sessions = simulate_sessions(open_study(study), participants, effect, seed)
    names = [session.participant for session in with_progress(sessions, "Simulating", participants)]
    say(f"Simulated {id_range(names)}, with an effect of {effect:g}.")

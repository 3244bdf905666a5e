from typing import Annotated

import typer

from affectrig_cli.common import StudyFolder, open_study, say, with_progress


def simulate(
    study: StudyFolder,
    participants: Annotated[int, typer.Option(min=1, max=10_000, help="How many to add.")] = 12,
    effect: Annotated[
        float, typer.Option(min=-10, max=10, help="The size of the valence effect; 0 plants none.")
    ] = 1.0,
    seed: Annotated[int | None, typer.Option(help="By default the study's.")] = None,
) -> None:
    """Write whole simulated sessions, without a window."""
    from affectrig_experiment.simulation.sessions import simulate as simulate_sessions

    sessions = simulate_sessions(open_study(study), participants, effect, seed)
    names = [session.participant for session in with_progress(sessions, "Simulating", participants)]
    say(f"Simulated {names[0]}{f' to {names[-1]}' * (len(names) > 1)}, with an effect of {effect:g}.")

"""`affectrig run --preview`: shows a protocol in a window with shortened steps, and saves nothing."""

import tempfile
from dataclasses import replace
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.config.steps import AnyStep, answer_scales
from affectrig.errors import FaultList
from affectrig.own_code import require_trust
from affectrig.people.roster import Participant
from affectrig.session import Session
from affectrig.store.plan import Plan, Trial
from affectrig.study import Study
from affectrig_experiment.console.host import Console
from affectrig_experiment.design.enrolment import example_roster_columns, new_session_info
from affectrig_experiment.design.materials import load_materials
from affectrig_experiment.launch.admission import chosen_blocks, require_blocks_in_visit
from affectrig_experiment.launch.jobs import begin_run, make_job
from affectrig_experiment.launch.request import Request
from affectrig_experiment.launch.running import require_display
from affectrig_experiment.sequence.steering import load_steering
from affectrig_experiment.supervision.supervisor import Ending, Supervisor
from affectrig_experiment.supervision.terminal import Terminal

LONGEST = {"stimulus": 3.0, "text": 3.0, "speak": 3.0}
"""The longest duration of these kinds of step in a preview, in seconds. Other timed steps get LONGEST_WAIT."""
LONGEST_WAIT = 0.5


def preview(study: Study, request: Request, rig: Rig, rig_path: Path) -> Ending:
    """Show the protocol without devices. If the request names a listed participant, their plan is shown."""
    listed = study.roster.find(request.participant) if request.participant else None
    person = (
        replace(listed, slot=listed.slot or 1)
        if listed
        else Participant("preview", 1, False, False, example_roster_columns(study))
    )
    faults = FaultList()
    materials = load_materials(study, "quick", faults, request.language or person.language)
    steering = load_steering(study, materials, None, faults)
    faults.raise_any()
    require_display()
    screen = rig.screen.model_copy(update={"fullscreen": False, "patch": None})
    bare = Rig(format=rig.format, screen=screen, audio=rig.audio)
    require_trust(study, materials.step_code)
    visit = materials.visit(person, request.session)
    info = new_session_info(materials, visit, person, simulated=True)
    with tempfile.TemporaryDirectory() as folder, Terminal() as terminal, Console(terminal.say) as console:
        session = Session(Path(folder) / "sub-preview" / f"ses-{request.session}")
        blocks = chosen_blocks(session, materials, request)
        require_blocks_in_visit(session, visit, request)
        pools = {block: tuple(map(_shortened, pool)) for block, pool in info.plan.pools.items()}
        session.create(
            info.model_copy(update={"plan": Plan(trials=tuple(map(_shortened, info.plan.trials)), pools=pools)})
        )
        job = make_job(session, materials, visit, bare, rig_path, blocks, request, terminal, steering)
        job = replace(job, words=job.words | {"simulated": job.words["preview"]}, asks_operator=False)
        return Supervisor(job, begin_run(session, job, blocks, {}), terminal, console, "preview").run()


def _shortened(trial: Trial) -> Trial:
    return trial.model_copy(update={"steps": tuple(map(_shortened_step, trial.steps))})


def _shortened_step(step: AnyStep) -> AnyStep:
    """Shorten a step that takes no answer, and move its timed events along."""
    if not step.seconds or not step.duration or answer_scales(step):
        return step
    seconds = min(step.duration, LONGEST.get(step.step, LONGEST_WAIT))
    share = seconds / step.duration
    events = (
        event if event.at == "end" else event.model_copy(update={"at": share * event.delay(0, 0)})
        for event in step.during
    )
    return step.model_copy(update={"seconds": seconds, "during": tuple(events)})

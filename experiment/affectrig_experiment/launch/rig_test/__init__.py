"""Measures a rig by running a special study on it, through the very path that a participant's session takes."""

from collections.abc import Callable
from datetime import UTC, datetime

from affectrig.config.rig_file import Rig
from affectrig.data.recording import Recording
from affectrig.errors import UserError
from affectrig.io.files import unused_path
from affectrig.io.formats.xdf import read_xdf
from affectrig.store.delays import known_delays, save_delays
from affectrig.study import Study
from affectrig_experiment.launch.request import Request
from affectrig_experiment.launch.rig_test import findings
from affectrig_experiment.launch.rig_test.protocol import write_test_study
from affectrig_experiment.launch.running import run_session


def measure_rig(
    study: Study,
    choice: str,
    check_camera: Callable[[Recording], list[str]],
    confirm_only_recorders: Callable[[list[str]], bool],
) -> list[str]:
    """Saves the delays that it finds beside the rig file, and returns its report.

    No trigger is opened unless `confirm_only_recorders`, which is given their labels, returns True.
    """
    rig, rig_path = study.rig(choice)
    may_send = not rig.triggers or confirm_only_recorders([trigger.label for trigger in rig.triggers])
    tested = rig if may_send else _without_triggers(rig)
    folder = unused_path(study.folder / "rig-tests" / datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ"))
    test = write_test_study(folder, tested, sweep=may_send)
    result = run_session(test, Request("rig-test", autopilot=True), tested, rig_path)
    if not (result.run and result.ending.complete):
        raise UserError(f"the rig test did not finish, so nothing was measured. {result.ending.error}")
    run, attempts = result.run, result.session.attempts()
    raw = read_xdf(run.files("streams*.xdf"))  # as stamped, with no earlier measurement applied
    delays, delay_lines = findings.device_delays(rig, raw, attempts, known_delays(rig_path, rig))
    if delays:
        save_delays(rig_path, rig, delays)
    lines = [
        *findings.screen(run, attempts),
        *findings.streams(rig, raw),
        *(findings.triggers(run, raw) if may_send else findings.sweep_left_out(rig)),
        *delay_lines,
        *(line for stream in run.recordings() if stream.videos for line in check_camera(stream)),
    ]
    (folder / "report.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [*lines, f"This report and its recording are in {folder}."]


def _without_triggers(rig: Rig) -> Rig:
    """Leaving out the sweep is not enough: the pulses and the flashes' codes could fire a stimulator too.

    A device that records its own file needs a trigger, and the test measures nothing else of it.
    """
    devices = {name: device for name, device in rig.devices.items() if not device.file}
    return rig.model_copy(update={"triggers": (), "devices": devices})

"""Runs the rig test exactly as a participant's session is run, and collects what it shows."""

from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from queue import SimpleQueue

from affectrig.checks.rig_findings import Finding
from affectrig.config.rig_file import Rig
from affectrig.data.recording import Recording
from affectrig.io.files import unused_path
from affectrig.io.formats.xdf import read_xdf
from affectrig.io.moving import delete
from affectrig.people.identifying import IDENTIFYING
from affectrig.session import Run
from affectrig.store.attempts import Attempt
from affectrig.store.delays import known_delays, save_delays
from affectrig.study import Study
from affectrig_experiment.launch.request import Request
from affectrig_experiment.launch.rig_test.delays import device_delays
from affectrig_experiment.launch.rig_test.findings import (
    microphone_findings,
    part_of,
    screen_findings,
    sound_findings,
    stream_findings,
    trigger_findings,
)
from affectrig_experiment.launch.rig_test.page import write_page
from affectrig_experiment.launch.rig_test.protocol import write_test_study
from affectrig_experiment.launch.running import RunResult, run_session
from affectrig_hardware import lsl
from affectrig_hardware.processes import Child, Exited, Failed, Inbox

KEY_SECONDS = 20


def measure_rig(
    study: Study,
    choice: str,
    check_camera: Callable[[Recording], list[Finding]],
    confirm_only_recorders: Callable[[list[str]], bool],
    instruct: Callable[[str], None] | None,
) -> tuple[list[Finding], Path]:
    """Run the test, save the measured delays beside the rig file, and return the findings and their page.

    No trigger port is opened unless `confirm_only_recorders`, which is given their labels, returns True. `instruct`
    tells the operator which key to press. Without it, the keyboard is not tested.
    """
    rig, rig_path = study.rig(choice)
    may_send = not rig.triggers or confirm_only_recorders([trigger.label for trigger in rig.triggers])
    folder = unused_path(study.folder / "rig-tests" / datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ"))
    findings = list(_left_untested(rig, may_send))
    try:
        tested = rig if may_send else _without(rig, [trigger.label for trigger in rig.triggers])
        result = _run_what_starts(folder, tested, rig_path, may_send, findings)
        if result.run and result.ending.complete:
            findings += _judge(result.run, result.session.attempts(), rig, rig_path, check_camera)
            findings += _try_keyboard(rig, instruct)
    finally:
        for path in (path for kind in IDENTIFYING for path in kind.files_in(folder)):
            delete(path)  # whoever sat in the chair is no participant, and could not withdraw
    hosts = [*rig.network.peers, *(device.lsl.hostname or "" for device in rig.devices.values() if device.lsl)]
    write_page(folder / "report.html", findings, [*hosts, *(stream.hostname() for stream in lsl.find_streams())])
    return findings, folder / "report.html"


def _run_what_starts(folder: Path, rig: Rig, rig_path: Path, sweep: bool, findings: list[Finding]) -> RunResult:
    """Run the session, and again without any device or port that kept it from starting. Add those to `findings`."""
    while True:
        result = run_session(write_test_study(folder, rig, sweep), Request("rig-test", autopilot=True), rig, rig_path)
        obstacles = {part_of(subject, rig): text for subject, text in result.ending.obstacles.items()}
        remedy = "Start its program or plug it in, and compare rig.yaml with 'affectrig rig list'."
        findings += [Finding(part, "failed", f"It did not start: {text}", remedy) for part, text in obstacles.items()]
        if (rest := _without(rig, obstacles)) == rig:
            break
        rig = rest
    if not (result.ending.complete or obstacles):
        text = f"The test did not finish, so nothing was measured: {result.ending.error or 'it was stopped.'}"
        findings.append(Finding("screen", "failed", text, "Run it again."))
    return result


def _without(rig: Rig, parts: Collection[str]) -> Rig:
    """Remove these devices and ports. With the last port go the devices that record their own files by its codes."""
    triggers = tuple(trigger for trigger in rig.triggers if trigger.label not in parts)
    devices = {
        name: device for name, device in rig.devices.items() if name not in parts and (triggers or not device.file)
    }
    return rig.model_copy(update={"triggers": triggers, "devices": devices})


def _left_untested(rig: Rig, may_send: bool) -> Iterator[Finding]:
    # Leaving out the sweep would not be enough: the synchronisation pulses could fire a stimulator too.
    for label in () if may_send else (trigger.label for trigger in rig.triggers):
        text = f"The sweep of the codes was left out, and nothing was sent to {label}."
        remedy = "To sweep them, unplug everything but recorders, and answer y or add --only-recorders."
        yield Finding(label, "not tested", text, remedy)
    for name in rig.file_devices:
        yield Finding(name, "not tested", f"{name} records its own file.", "Run a pilot, and import that file.")
    for name in rig.stimulators:
        yield Finding(name, "not tested", f"The test never fires {name}.", "Try it on a dummy load in a pilot.")


def _judge(
    run: Run, attempts: list[Attempt], rig: Rig, rig_path: Path, check_camera: Callable[[Recording], list[Finding]]
) -> Iterator[Finding]:
    raw = read_xdf(run.files("streams*.xdf"))  # the original timestamps, not corrected for any known delay
    started = {name: device for name, device in rig.devices.items() if device.file or name in run.info.rig.devices}
    delays, delay_findings = device_delays(
        rig.model_copy(update={"devices": started}), raw, attempts, known_delays(rig_path, rig)
    )
    if delays:
        save_delays(rig_path, rig, delays)
    yield from (*screen_findings(run, attempts), *sound_findings(run, attempts), *stream_findings(run, raw))
    yield from (*trigger_findings(run, raw), *delay_findings)
    for stream in run.recordings():
        yield from check_camera(stream) if stream.videos else microphone_findings(stream) if stream.sounds else ()


def _try_keyboard(rig: Rig, instruct: Callable[[str], None] | None) -> Iterator[Finding]:
    if not instruct:
        yield Finding("keyboard", "not tested", "The focus and Esc need someone at the keys.", "Test in a terminal.")
        return
    inbox: Inbox = SimpleQueue()
    window = Child(
        "window", "affectrig_experiment.presentation.window.keyboard_check", (rig.screen, KEY_SECONDS), inbox
    )
    try:
        while not isinstance(message := inbox.get()[1], Exited):
            if isinstance(message, str):
                instruct(message)
            elif isinstance(message, Finding):
                yield message
            elif isinstance(message, Failed):
                yield Finding("keyboard", "failed", f"The check could not run: {message.message}", "Run it again.")
    finally:
        window.kill()

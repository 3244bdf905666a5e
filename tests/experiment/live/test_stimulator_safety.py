"""Whatever ends a pulse's trial or its run, the line goes low, and the limits hold across every resume."""

import os
import signal
import time

import pytest

from tests.lab import wait_until
from tests.lab.studies import affectrig, block, make_study

PULSE_SECONDS = 0.5


def pulsing_study(folder, port, trials, **limits):
    trial = [{"stimulus": {"seconds": 2, "during": [{"at": 0.4, "pulse": "shock"}]}}]
    stimulator = {"serial": port.path, "code": 128, "pulse_ms": 1000 * PULSE_SECONDS, "min_interval": 1} | limits
    return make_study(folder, [block(trial)], {"stimulators": {"shock": stimulator}}, pictures=trials)


def begin(start, study, port, *options):
    """Starts a run, and returns it while its first pulse is on the line."""
    session, earlier = start(study, *options), len(port.pulses())
    session.event("instructions_on")
    session.press_space_until(lambda: session.journal("trial_start"))
    wait_until(lambda: len(port.pulses()) > earlier, poll=0.002, what=lambda: session.output)
    return session


def is_low(port):
    return port.data[-1] == 0


def test_a_blank_and_a_pause_end_a_pulse_and_prevent_the_next(tmp_path, start, screen, port):
    session = begin(start, pulsing_study(tmp_path / "s", port, 8), port, "--arm")
    screen.press("Escape")
    ended = session.wait_for("trial_end", status="interrupted")["time"]
    wait_until(lambda: is_low(port))
    assert port.pulses()[-1][1] < ended + 0.1
    screen.press("ctrl+r")
    session.event("instructions_on", 2)
    count = len(session.journal("trial_start"))
    wait_until(
        lambda: screen.xdotool("sleep", 0.15, "key", "space", "sleep", 0.05) or session.journal("choice")[count:]
    )
    screen.press("ctrl+p")
    paused = session.wait_for("command", name="pause")["time"]
    session.event("pause_on", 2)
    assert all(rose < paused + 0.1 and fell < paused + 0.3 for rose, fell in port.pulses())
    screen.close_window()
    session.finish(code=None)
    assert is_low(port) and len(port.pulses()) == len(session.journal("event", value="shock_on"))


def test_every_crash_leaves_the_line_low_and_max_pulses_holds_across_the_resumes(tmp_path, start, screen, port):
    study = pulsing_study(tmp_path / "s", port, 12, max_pulses=5)
    for number, victim in enumerate(("stimulator shock", "window", "supervisor", "all")):
        session = begin(start, study, port, "--arm", *["--resume"] * bool(number))
        if victim == "all":
            session.kill_all()
        else:
            os.kill(session.pid(victim), signal.SIGKILL)
        wait_until(lambda: is_low(port), 10, f"a low line after the death of {victim}")
        if victim == "stimulator shock":
            session.wait_for("alarm", subject="stimulator shock")
            screen.close_window()
        session.finish(code=None)
    last = start(study, "--arm", "--resume")
    last.event("instructions_on")
    last.press_space_until(lambda: last.journal("trial_start"))
    last.wait_for("dropped", reason="max_pulses (5)")
    screen.close_window()
    assert "max_pulses drops all after 5" in last.finish(code=None)
    assert 4 <= len(port.pulses()) <= 5 and is_low(port) and set(port.data) == {0, 128}


@pytest.mark.parametrize("options", [["--autopilot", "--arm"], ["--preview", "--autopilot", "--arm"], ["--no-arm"]])
def test_the_stimulator_is_off_in_a_simulation_in_a_preview_and_unarmed(tmp_path, screen, start, port, options):
    session = start(pulsing_study(tmp_path / "s", port, 1), *options)
    if "--no-arm" in options:
        session.press_space_until(lambda: session.journal("trial_start"))
    told = session.finish()
    assert not any(port.data) and ("1 dropped, as the stimulator was not armed" in told) == ("--no-arm" in options)
    assert "1 given" not in told


def test_the_rig_test_sweeps_the_triggers_and_sends_the_stimulator_nothing(tmp_path, screen, port):
    rig = {"triggers": [{"lsl": "codes"}], "stimulators": {"shock": {"serial": port.path, "code": 128}}}
    study = make_study(tmp_path / "s", rig=rig)
    told = affectrig("rig", "test", study.folder, "--only-recorders", environment={"DISPLAY": screen.display})
    assert "255 of 255 sent" in told and not port.received


def test_nothing_fires_while_the_supervisor_hangs_and_so_cannot_disarm(tmp_path, start, screen, port):
    session = begin(start, pulsing_study(tmp_path / "s", port, 8), port, "--arm")
    os.kill(supervisor := session.pid("supervisor"), signal.SIGSTOP)
    stopped = time.monotonic()
    time.sleep(7)
    fired = [rose - stopped for rose, _ in port.pulses()]
    os.kill(supervisor, signal.SIGCONT)
    assert max(fired) < 3.1 and is_low(port)
    session.wait_for("dropped", reason="the operator's controls")
    session.press_space_until(lambda: len(port.pulses()) > len(fired))
    screen.close_window()
    session.finish(code=None)


def test_a_pulse_that_is_given_while_the_window_stalls_is_logged_as_given(tmp_path, start, screen, port):
    session = begin(start, pulsing_study(tmp_path / "s", port, 5), port, "--arm")
    for count in range(2, 6):
        onset = session.event("stimulus_on", count)["time"]
        time.sleep(max(onset + 0.3 - time.monotonic(), 0))  # the pulse has been asked for, and has not begun
        os.kill(session.pid("window"), signal.SIGSTOP)
        time.sleep(1.3)
        os.kill(session.pid("window"), signal.SIGCONT)
    session.finish()
    assert 1 < len(port.pulses()) == len(session.journal("event", value="shock_on"))

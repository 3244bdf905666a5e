"""The operator's page, in Chromium, against a running session."""

import http.client
import json
import os
import signal
import subprocess
from urllib.parse import urlsplit

import psutil

from affectrig import Session
from affectrig_analysis import score
from tests.lab import wait_until
from tests.lab.browser import browser_page, needs_chromium
from tests.lab.studies import block, make_study, simulated_devices, table

NOTE = "=sneezed <img src=x onerror=alert(1)> 猫"
TRIAL = [{"baseline": 1}, {"stimulus": 2}, {"likert": {"name": "valence"}}]
COUNT_SIGNAL_PIXELS = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter(pixel => pixel === 0xffe0bb8f).length;
}"""
"""Signals are drawn in #8fbbe0, which a pixel holds as alpha, blue, green and red."""


def ask(address, method="GET", path="/state", body=None, token=True, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=10)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, f"{path}?{parts.query if token else 'token=guess'}", body and json.dumps(body), headers)
    return connection.getresponse().status


def take_the_keyboard(screen):
    """Moves the focus to another window, as a click in the browser does."""
    from Xlib import X, display

    connection = display.Display(screen.display)
    window = connection.screen().root.create_window(700, 500, 100, 100, 0, X.CopyFromParent)
    window.map()
    connection.sync()
    window.set_input_focus(X.RevertToNone, X.CurrentTime)
    connection.sync()
    screen.xdotool("mousemove", 750, 550)
    return lambda: connection.get_input_focus().focus == window


@needs_chromium
def test_a_session_is_run_from_the_console(tmp_path, start, screen, port):
    devices = simulated_devices("eeg", "emg")
    devices |= {"camera": {"kind": "face", "simulated": True}, "fnirs": {"kind": "fnirs", "file": "cobi"}}
    rig = {"devices": devices, "triggers": [{"serial": port.path}], "screen": {"fullscreen": False, "size": [640, 480]}}
    study = make_study(tmp_path, [block(TRIAL, order="listed")], rig, pictures=4)
    session = start(study, terminal=True)
    address, requested, errors = session.console(), [], []
    with browser_page() as page:

        def press(name, asks=False):
            page.click(f"[data-order={name}]")
            if asks:
                page.wait_for_timeout(700)
                page.click(f"[data-order={name}]")

        def shows(text):
            page.get_by_text(text).first.wait_for()

        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        for text in ("Check, then start", "Simulated participant 01", "14 channels", "GB free", "corrugator"):
            shows(text)
        page.locator("#cameras img").wait_for()
        press("test")
        wait_until(lambda: port.data == b"\x07\x07")
        assert page.is_disabled("[data-order=start]") and ask(address, "POST", "/order", {"name": "start"}) == 204
        page.get_by_label("fnirs is recording, and saw the test marker").check()
        page.screenshot(path=tmp_path / "checklist.png")
        assert not session.journal("confirmed"), "not without the box"
        shows("Start has no effect: not every program is confirmed")
        page.evaluate(
            "window.labels = new Set(); CanvasRenderingContext2D.prototype.fillText = (t) => labels.add(t); 0"
        )
        wait_until(lambda: page.evaluate("['AF3', 'O2', 'AF4'].every((name) => labels.has(name))"))
        assert page.locator("#devices").evaluate("list => list.scrollHeight <= list.clientHeight")
        page.reload()
        page.get_by_label("fnirs is recording, and saw the test marker").check()

        (listener,) = [c for c in psutil.Process(session.pid("console")).net_connections() if c.status == "LISTEN"]
        assert listener.laddr.ip == "127.0.0.1" and ask(address) == 200
        stop = {"method": "POST", "path": "/order", "body": {"name": "stop"}}
        strangers = [{"token": False}, {"Host": "lab.example"}, {"Origin": "http://lab.example"}]
        assert {ask(address, **how, **who) for who in strangers for how in ({}, stop)} == {403}
        assert ask(address, "POST", "/order", {"name": "format"}) == 400

        session.type("q")  # Start is not the yes that this asks for
        session.says("Really end the session?")
        press("start")
        session.answer("instructions_on", "key", "space")
        session.event("likert_on/pictures/1")
        has_keyboard = take_the_keyboard(screen)
        page.fill("#note", NOTE)
        page.press("#note", "Enter")
        press("repeat", asks=True)
        session.wait_for("command", name="repeat")
        wait_until(lambda: not has_keyboard())
        assert int(screen.xdotool("getmouselocation").split()[0][2:]) < 720, "the pointer is back too"
        # A key that is down when the window learns of its focus counts as the operator's.
        shows("The participant has the keyboard and the mouse")
        page.wait_for_timeout(300)
        screen.press("7", "Return")
        session.answer("instructions_on", "key", "space", count=2)
        session.answer("likert_on/pictures/1", "key", "8", "Return", count=2)
        session.event("likert_on/pictures/2")
        page.reload()
        for text in ("Trial 2 of 4", "valence: 8", NOTE):
            shows(text)
        wait_until(lambda: page.locator("canvas").first.evaluate(COUNT_SIGNAL_PIXELS) > 100, what="the signal's trace")
        wait_until(lambda: page.locator("canvas").first.evaluate("trace => trace.height === trace.clientHeight"))
        press("pause")
        shows("Pausing after this trial")
        page.screenshot(path=tmp_path / "running.png")
        page.set_viewport_size({"width": 1080, "height": 1920})
        page.screenshot(path=tmp_path / "portrait.png")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        press("skip", asks=True)
        session.event("pause_on")
        press("continue")
        session.wait_for("command", name="continue")

        # Neither a console that hangs nor one that dies holds the session up.
        os.kill(session.pid("console"), signal.SIGSTOP)
        session.answer("instructions_on", "key", "space", count=3)
        session.answer("likert_on/pictures/3", "key", "3", "Return")
        shows("No answer from affectrig")
        os.kill(session.pid("console"), signal.SIGKILL)
        shows("Trial 4 of 4")
        session.event("likert_on/pictures/4")
        press("stop", asks=True)
        shows("Stopped before the end")
        assert "LSL stream" not in session.finish(), "the simulated devices start and stop without complaint"
        assert "fnirs" in page.inner_text("#quality") and "4 of 4 trials usable" in page.inner_text("#quality")
        page.screenshot(path=tmp_path / "ended.png")
    assert not errors and all(url.startswith((address.partition("/?")[0], "data:")) for url in requested)
    found = [(a.trial.number, a.number, a.status, a.answers.get("valence")) for a in Session(session.folder).attempts()]
    assert found[:4] == [(1, 1, "complete", 7), (1, 2, "complete", 8), (2, 1, "skipped", None), (3, 1, "complete", 3)]
    assert "=sneezed &lt;img" in score(study).report.read_text(encoding="utf-8")
    assert table(study, "tables/notes")[["during", "text"]].to_numpy().tolist() == [["pictures/1", f"'{NOTE}"]]


def test_a_preview_is_short_saves_nothing_and_takes_a_french_keyboard(tmp_path, start, screen):
    trial = [{"baseline": 60}, {"stimulus": 0.2}, {"question": {"name": "q", "text": "?", "choices": ["a", "b"]}}]
    study = make_study(tmp_path, [block(trial)], {"devices": {"eeg": {"kind": "eeg", "lsl": "absent"}}}, pictures=1)
    before = sorted(tmp_path.rglob("*"))
    subprocess.run(["setxkbmap", "-display", screen.display, "fr"], check=True)
    session = start(study, "--preview")

    def answered():
        screen.xdotool("mousemove", 400, 10, "key", "space", "key", 11)  # the key that types é
        return session.process.poll() is not None

    wait_until(answered, 50, lambda: session.output, poll=0.5)
    assert "Nothing was saved" in session.finish() and "Trial 1 of 1" in session.output
    assert sorted(tmp_path.rglob("*")) == before


@needs_chromium
def test_a_missing_stream_is_explained_and_the_start_can_be_given_up(tmp_path, start):
    devices = {"eeg": {"kind": "eeg", "simulated": True}, "emg": {"kind": "emg", "lsl": "absent"}}
    session = start(make_study(tmp_path, rig={"devices": devices}), terminal=True)
    with browser_page() as page:
        page.goto(session.console())
        page.locator(".problem", has_text="absent").wait_for()
        assert "0 Hz" not in page.locator(".device", has_text="absent").inner_text()
        page.locator("canvas").wait_for()
        page.screenshot(path=tmp_path / "missing.png")
        page.click("[data-order=stop]")
        page.wait_for_timeout(700)
        page.click("[data-order=stop]")
        session.finish(None)
    assert not session.folder.exists()

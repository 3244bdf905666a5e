"""What the operator's commands do, judged by what the screen really showed."""

import json
import random
import time
from urllib.request import Request, urlopen

import numpy as np
import pytest
from PIL import Image

from affectrig import Session
from affectrig.store.attempts import BLANKED
from tests.lab import wait_until
from tests.lab.browser import browser_page, needs_chromium
from tests.lab.probes import photodiode
from tests.lab.stimuli import numbered_clip
from tests.lab.studies import block, make_study, write

POINTS = [(10, 100 * place) for place in range(1, 6)]


def numbered_pictures(folder, count):
    """Each lights the points that spell its number in binary."""
    for number in range(1, count + 1):
        pixels = np.full((600, 800), 60, np.uint8)
        for bit, (_, y) in enumerate(POINTS):
            pixels[y - 40 : y + 40, :40] = 255 * (number >> bit & 1)
        Image.fromarray(pixels).save(folder / "manifests" / f"p{number}.png")


def pictures_seen(eye):
    """Each picture's onset and number. A number that lasts under 5 ms is a flip caught halfway."""
    changes = eye.stop()
    ends = [time for time, _ in changes[1:]] + [np.inf]
    lasting = [(time, number) for (time, number), end in zip(changes, ends, strict=True) if end - time > 0.005]
    return [now for before, now in zip([(0, 0), *lasting], lasting, strict=False) if now[1] not in (0, before[1])]


def order(session, name, trial=""):
    body = json.dumps({"name": name, "trial": trial}).encode()
    urlopen(Request(session.console().replace("/?", "/order?"), body), timeout=30).close()


def test_a_blanked_picture_comes_in_no_other_block_and_no_later_visit(tmp_path, start, screen):
    trial = [{"baseline": 0.3}, {"stimulus": 0.4}, {"likert": {"name": "valence"}}]
    blocks = [block(trial, order="listed"), block(trial[:2], "again", order="listed")]
    study = make_study(tmp_path, blocks, pictures=2, visits=2)
    numbered_pictures(tmp_path, 2)
    (tmp_path / "manifests" / "copy.png").write_bytes((tmp_path / "manifests" / "p1.png").read_bytes())
    write(tmp_path / "manifests" / "again.csv", "file\ncopy.png\np2.png")
    session, eye = start(study), photodiode(screen, POINTS)
    session.answer("instructions_on", "key", "space")
    session.answer("likert_on", "key", "ctrl+p")
    session.says("Pausing after this trial")
    screen.press("1", "Return")
    session.answer("pause_on", "key", "Escape")
    session.says("The stimulus of pictures/1 will never be shown")
    screen.press("ctrl+r")
    session.answer("instructions_on", "key", "space", count=2)
    session.answer("likert_on/pictures/2", "key", "5", "Return")
    session.finish()
    later = start(study, "--session", "2", visit=2)
    later.answer("instructions_on", "key", "space")
    later.answer("likert_on/pictures/2", "key", "5", "Return")
    later.finish()
    assert [number for _, number in pictures_seen(eye)] == [1, 2, 2, 2, 2]
    assert [attempt.reason for attempt in Session(later.folder).attempts()] == [BLANKED, "", BLANKED, ""]


def test_a_command_acts_on_the_trial_that_it_names(tmp_path, start, screen):
    study = make_study(tmp_path, [block([{"stimulus": 0.4}, {"likert": {"name": "v"}}], order="listed")])
    numbered_pictures(tmp_path, 3)
    session, eye = start(study), photodiode(screen, POINTS)
    session.answer("instructions_on", "key", "space")
    session.event("likert_on/pictures/1")
    order(session, "repeat", "pictures/1")
    session.says("pictures/1 will be repeated")
    screen.press("1", "Return")
    session.event("instructions_on", 2)
    order(session, "skip", "pictures/1")
    session.says("The repeat of pictures/1 is cancelled")
    session.event("likert_on/pictures/2")
    order(session, "skip", "pictures/1")
    session.says("pictures/1 is not skipped: it is already over")
    order(session, "repeat", "pictures/1")
    session.says("pictures/1 is not repeated")
    order(session, "skip", "pictures/3")
    session.says("pictures/3 will be skipped")
    screen.press("2", "Return")
    session.finish()
    assert [number for _, number in pictures_seen(eye)] == [1, 2]
    assert [attempt.status for attempt in Session(session.folder).attempts()] == ["complete", "complete", "skipped"]


def test_a_stimulus_that_fails_costs_one_trial(tmp_path, start, screen):
    study = make_study(tmp_path, [block([{"baseline": 0.3}, {"stimulus": 0.4}], order="listed")], pictures=4)
    numbered_pictures(tmp_path, 4)
    numbered_clip(tmp_path / "manifests" / "clip.mp4", 1)
    write(tmp_path / "manifests" / "pictures.csv", "file\np1.png\np2.png\np3.png\nclip.mp4\np4.png")
    session, eye = start(study), photodiode(screen, POINTS)
    session.event("instructions_on")
    for name in ("p2.png", "p3.png", "clip.mp4"):
        (tmp_path / "manifests" / name).write_bytes(b"as if the drive had gone")
    session.answer("instructions_on", "key", "space")
    for pause in (1, 2):  # after the second failure in a row, and after the third
        session.event("pause_on", pause)
        session.wait_for("command", pause, name="pause")
        screen.press("ctrl+r")
        session.answer("instructions_on", "key", "space", count=pause + 1)
    assert session.finish().count("its stimulus could not be shown") == 3
    assert [number for _, number in pictures_seen(eye)] == [1, 4]
    statuses = [attempt.status for attempt in Session(session.folder).attempts()]
    assert statuses == ["complete", *["interrupted"] * 3, "complete"]


class Operator:
    """Works the console's page, and remembers what its buttons said."""

    def __init__(self, page, session):
        self.page, self.session = page, session
        self.named = {"skip": [], "repeat": []}
        self.notes, self.blanks = [], []

    def click(self, name):
        """Returns the button's text, or nothing if it is not on offer."""
        return self.page.locator(f'[data-order="{name}"]').evaluate(
            "b => b.disabled || b.hidden || b.parentNode.hidden ? '' : (b.click(), b.textContent)"
        )

    def act(self, action):
        if action in self.named and (asked := self.click(action)):
            time.sleep(0.7)
            self.click(action)
            self.named[action].append(asked.split()[-1].rstrip("?"))
        elif action in ("pause", "blank") and self.click(action):
            prompt = self.page.locator("#prompt")
            wait_until(lambda: ("Paus" if action == "pause" else "blank and silent") in prompt.text_content())
            if action == "blank":
                self.session.wait_for("command", len(self.blanks) + 1, name="blank")
                time.sleep(0.5)
                self.blanks.append(time.monotonic())
            wait_until(lambda: self.click("continue"))
            wait_until(lambda: "Paus" not in (text := prompt.text_content()) and "blank" not in text)
        elif action == "note":
            self.notes.append(f"note {len(self.notes)}")
            self.page.fill("#note", self.notes[-1])
            self.page.press("#note", "Enter")
            self.session.wait_for("note", len(self.notes))
        elif action == "reload":
            self.page.reload()
            self.page.get_by_text("Trial ").first.wait_for()


@needs_chromium
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 12))])
def test_random_actions_of_the_operator(tmp_path, start, screen, seed):
    rng, trial = random.Random(seed), [{"baseline": 0.4}, {"stimulus": 0.6}, {"rest": 0.3}]
    blocks = [block(trial), {"name": "end", "trial": [{"rest": 0.1}, {"text": {"say": "End", "seconds": 600}}]}]
    study = make_study(tmp_path, blocks, pictures=6)
    numbered_pictures(tmp_path, 6)
    rows = [f"p{number}.png,{copy}{number}" for number in range(1, 7) for copy in "ab"]
    write(tmp_path / "manifests" / "pictures.csv", "\n".join(["file,id", *rows]))
    session, eye = start(study, "--autopilot"), photodiode(screen, POINTS)
    with browser_page() as page:
        page.goto(session.console())
        operator = Operator(page, session)
        session.event("stimulus_on")
        for action in rng.sample(["pause", "blank", "skip", "repeat", "note", "reload"] * 2, 12):
            if len(session.journal("trial_end", trial=11)) or session.journal("trial_start", trial=12):
                break  # a skip must not end the last block, and with it the session
            operator.act(action)
            time.sleep(rng.uniform(0, 0.6))
    session.event("text_on")
    order(session, "stop")
    session.finish()
    seen, attempts = pictures_seen(eye), Session(session.folder).attempts()[:-1]

    shown = [attempt for attempt in attempts if attempt.onset]
    for onset, number in seen:
        nearest = min(shown, key=lambda attempt, onset=onset: abs(attempt.onset - onset))
        assert nearest.trial.stimulus_id[1:] == str(number)
    assert sum(attempt.duration > 0.2 for attempt in shown) <= len(seen) <= len(shown)
    for blanked_at in operator.blanks:
        last = [number for onset, number in seen if onset < blanked_at][-1]
        assert last not in [number for onset, number in seen if onset > blanked_at]
    assert {attempt.trial.number for attempt in attempts} == set(range(1, 13))
    for attempt in attempts:
        name = f"pictures/{attempt.trial.number}"
        assert attempt.reason != "skipped by the operator" or name in operator.named["skip"]
        assert attempt.number <= 1 + operator.named["repeat"].count(name)
    assert [note["text"] for note in session.journal("note")] == operator.notes
    outcomes = [entry["text"] for entry in session.journal("outcome")]
    for name in operator.named["skip"]:
        assert any(name in text for text in outcomes) or f"{name} is skipped" in session.output

"""Sessions on a monitor whose flips wait for its refresh.

A busy machine misses refreshes and takes its stamps late, so each bound comes from the monitor's log of the flips.
"""

from itertools import pairwise

import numpy as np
import pytest

from affectrig import Session
from tests.lab.monitor import Monitor, flip_of, lit_spans
from tests.lab.stimuli import bar_points, numbered_clip
from tests.lab.studies import block, make_study, write

SIZE = (160, 120)
"""Small, so that drawing without a graphics card fits into a refresh."""
PICTURES, PICTURE_SECONDS = 8, 0.25
CLIP_SECONDS, FPS = 2, 30


@pytest.mark.parametrize("hz", [60, 144])
def test_a_session_keeps_to_the_monitors_refresh(tmp_path, start, make_screen, hz):
    blocks = [block([{"blank": 0.1}, {"stimulus": PICTURE_SECONDS}]), block([{"blank": 0.1}, "stimulus"], "clips")]
    study = make_study(tmp_path, blocks, {"screen": {"patch": {"corner": "bottom-left", "pixels": 8}}}, PICTURES)
    numbered_clip(tmp_path / "manifests" / "a.mp4", CLIP_SECONDS, FPS)
    write(tmp_path / "manifests" / "clips.csv", "file\na.mp4")
    monitor = Monitor(tmp_path, [(4, SIZE[1] - 4), *bar_points(SIZE)], hz)
    session = start(study, "--autopilot", screen=make_screen(SIZE), prefix=monitor.prefix)
    told = session.finish()

    (display,) = session.journal("display")
    assert display["vsync"] and "no vsync" not in told
    assert display["hz"] == pytest.approx(hz, rel=0.005)

    flips, period = monitor.flips(), 1 / hz
    spans = lit_spans([flip._replace(lit=flip.lit & 1) for flip in flips])
    onsets, offsets = (
        [event["time"] for event in session.journal("event", value=name)] for name in ("stimulus_on", "stimulus_off")
    )
    assert len(spans) == PICTURES + 1
    assert [(flip_of(flips, on), flip_of(flips, off)) for on, off in zip(onsets, offsets, strict=True)] == spans
    assert all(time < flips[flip_of(flips, time) + 1].asked for time in onsets + offsets)
    assert min(time - flips[flip_of(flips, time)].returned for time in onsets + offsets) < 0.001

    planned = [PICTURE_SECONDS] * PICTURES + [CLIP_SECONDS]
    for (first, after), onset, seconds in zip(spans, onsets, planned, strict=True):
        # A step's last flip is the one a refresh before its end, to the nearest refresh.
        last_due = onset + seconds - period
        assert flips[after].asked > last_due - 0.55 * period, "it ended early"
        assert after - first == 1 or flips[after - 2].returned < last_due - 0.45 * period, "it stayed too long"
    refreshes = [round((flips[after].shown - flips[first].shown) * hz) for first, after in spans]
    assert round(PICTURE_SECONDS * hz) in refreshes
    attempts = Session(session.folder).attempts()
    for attempt, count, (first, after) in zip(attempts, refreshes, spans, strict=True):
        longest_stamp_delay = max(flips[index + 1].asked - flips[index].shown for index in (first, after))
        assert attempt.duration == pytest.approx(count * period, abs=longest_stamp_delay)

    clip = flips[slice(*spans[-1])]
    frames = np.array([(flip.lit >> 1) - 1 for flip in clip])
    assert frames[0] == 0 and (np.diff(frames) >= 0).all()

    def frame_due(drawn):
        """At the refresh after this time, to the nearest refresh."""
        return min(int((drawn + 1.5 * period - onsets[-1]) * FPS), CLIP_SECONDS * FPS - 1)

    margin = 0.05 * period
    earliest = [frame_due(before.returned - margin) for before, _ in pairwise(clip)]
    latest = [frame_due(flip.asked + margin) for flip in clip[1:]]
    assert (frames[1:] <= latest).all(), "a frame came early"
    assert np.mean(frames[1:] >= earliest) > 0.9, "only a decoder that is kept from running makes a frame late"
    counts = [end for end in session.journal("step_end", block="clips") if "frames_shown" in end]
    assert counts[0]["frames_shown"] == len(set(frames))
    assert counts[0]["frames_shown"] + counts[0]["dropped_frames"] >= frames[-1] + 1

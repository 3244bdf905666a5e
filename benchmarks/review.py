"""Times `affectrig review` on the session of `dense_eeg` with a face video added, in Chromium."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from affectrig import Study
from benchmarks.dense_eeg import record, set_measures
from tests.lab.browser import browser_page
from tests.lab.stimuli import add_face_video
from tests.lab.studies import COMMAND, affectrig


@contextmanager
def running_review(folder):
    """Yields the command's process, its address, and the time at which it was started."""
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, "review", folder, "--no-browser"], stdout=subprocess.PIPE, text=True) as review:
        try:
            yield review, next(line for line in review.stdout if line.startswith("Review: ")).split()[1], start
        finally:
            review.terminate()


def time_review(folder):
    with browser_page((1920, 1080)) as page, running_review(folder) as (review, address, start):
        page.goto(address)
        page.wait_for_selector("#legend canvas")
        print(f"from the command to the overview: {time.perf_counter() - start:.1f} s (target: 3)")
        seconds, memory = [], []
        for _ in range(21):
            timed = "async () => { const t = performance.now(); await (state.trial ? stepTrial(1) : openTrial());"
            seconds.append(page.evaluate(timed + "return (performance.now() - t) / 1000 }"))
            memory.append(psutil.Process(review.pid).memory_info().rss)
        print(f"the session's first trial: {seconds[0]:.1f} s")
        print(
            f"the next: median {1000 * np.median(seconds[1:]):.0f} ms, at most {1000 * max(seconds[1:]):.0f} (target: "
            "200)"
        )
        print(f"memory: {max(memory) / 1e9:.2f} GB (target: 1); face: {page.evaluate('state.trial.face') or 'shown'}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        file = Path(sys.argv[1]) if sys.argv[1:] else record(Path(temporary), 40)
        affectrig("init", study := Path(temporary) / "study", "--protocol", "imported")
        set_measures(study)
        affectrig("import", study, "-p", "01", file, "--codes", file.with_name("codes.csv"))
        add_face_video(Study(study).session("01").runs()[0], 0.0, 20, size=(640, 480), repeats=120)
        os.environ["AFFECTRIG_MODELS"] = temporary  # without the face networks, the video is not scored
        affectrig("score", study)
        time_review(study)

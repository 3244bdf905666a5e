"""Scores 50 and then 500 participants of `films-with-recall`, each with EEG, fNIRS, EMG and face tracks.

python -m benchmarks.large_study FOLDER [N …] keeps the sessions in FOLDER, which needs 50 GB, and uses them again.
"""

import json
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

from affectrig import Study
from affectrig_analysis import score
from affectrig_experiment.protocols import init_study
from affectrig_experiment.simulation.sessions import simulate
from benchmarks.measuring import measure
from tests.lab.browser import browser_page
from tests.lab.studies import FULL_RIG, write


def score_by_phase(folder):
    seconds = Counter()

    def timed(items, description, total):
        start = time.monotonic()
        yield from items
        seconds[description.rpartition(": ")[2]] += time.monotonic() - start

    score(folder, jobs=2, progress=timed)
    (folder / "phases.json").write_text(json.dumps({name: round(value) for name, value in seconds.items()}))


def seconds_to_open(report):
    with browser_page() as page:
        start = time.monotonic()
        page.goto(report.as_uri())
        page.screenshot()
        return time.monotonic() - start


def main(folder, sizes):
    if not folder.exists():
        init_study(folder, "films-with-recall")
        write(folder / "rig.yaml", {"format": 1} | FULL_RIG)
    study, report = Study(folder), folder / "results" / "report.html"
    for size in sizes:
        list(simulate(study, size - len(study.sessions()), effect=0.5))
        shutil.rmtree(folder / "results", ignore_errors=True)
        program = f"from benchmarks.large_study import *; score_by_phase(Path({str(folder)!r}))"
        seconds, gigabytes = measure(sys.executable, "-c", program)
        megabytes, opening = report.stat().st_size / 1e6, seconds_to_open(report)
        print(f"{size} participants: {seconds:.0f} s, {gigabytes:.2f} GB (target: 4)")
        print(f"  seconds by phase: {(folder / 'phases.json').read_text()}")
        print(
            f"  report: {megabytes:.1f} MB (target: 25), open in {opening:.1f} s (target: 3)",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), list(map(int, sys.argv[2:])) or [50, 500])

"""Times the tests of 50 participants on 20 measures beside R, and gives their false-positive rates.

Run: python -m benchmarks.effects
"""

import shutil
import tempfile
import time
from pathlib import Path

from affectrig_analysis.execution.cache import Cache
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.stats.effects.testing import run_tests
from tests.lab.factorial import NO_BINS, share_significant, trials, variable_of
from tests.lab.r_answers import answers_of_r

DESIGNS = {
    "2 labels, 40 stimuli": {"stimuli": 40},
    "3 labels × 2 instructions × 2 groups, 72 stimuli": {"stimuli": 72, "labels": 3, "instructions": 2, "groups": 2},
    "the same × 2 visits, 144 stimuli": {"stimuli": 144, "labels": 3, "instructions": 2, "groups": 2, "visits": 2},
}


def main() -> None:
    for name, design in DESIGNS.items():
        tables = [trials(seed, 50, missing=0.1, effect=0.3, **design) for seed in range(20)]
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            jobs = [(variable_of(rows), NO_BINS) for rows in tables]
            Workers(Cache(Path(folder))).map("Tests", run_tests, jobs, {})
        ours = time.perf_counter() - start
        print(f"{name}: {ours:.1f} s for 20 measures", flush=True)
        if shutil.which("Rscript"):
            start = time.perf_counter()
            answers_of_r(tables[:2])
            print(f"  {ours / (10 * (time.perf_counter() - start)):.3f} of R's time, which is taken from 2 measures")
    print("False positives in 500 studies:")
    print(share_significant(500).to_string())
    print(share_significant(500, stimuli=36, labels=3, instructions=2, groups=2, missing=0.1).unstack(0).to_string())


if __name__ == "__main__":
    main()

"""Reading 1000 Hz text, beside pandas.read_csv on the same numbers.

Run on an idle machine: scripts/confined python -m benchmarks.reading
"""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig import read

RATE = 1000
HEADERS = {
    "plain table": ("time,corrugator,zygomaticus,trapezius\n", ","),
    "LabChart": (
        "Interval=\t0.001 s\nChannelTitle=\tcorrugator\tzygomaticus\ttrapezius\nRange=\t2 mV\t2 mV\t2 mV\n",
        "\t",
    ),
    "AcqKnowledge": ("a.acq\n1 msec/sample\n3 channels\n" + "EMG\nmV\n" * 3 + "sec\tCH1\tCH2\tCH3\n", "\t"),
}


def write(path, header, separator, minutes):
    rng = np.random.default_rng(0)
    rows = [separator.join(f"{value:.7f}" for value in row) for row in rng.normal(0, 0.02, (RATE, 3))]
    with path.open("w") as file:
        file.write(header)
        for second in range(60 * minutes):
            comment = "\t#* trigger" if header.startswith("Interval") and second % 10 == 5 else ""
            lines = [f"{second}.{n:03}{separator}{row}" for n, row in enumerate(rows)]
            file.write("\n".join(lines) + comment + "\n")


def seconds(work):
    return min(timeit.repeat(work, number=1, repeat=4))


def measure(path, header, separator):
    times = {}
    for minutes in (6, 60):
        write(path, header, separator, minutes)
        assert len(read(path)[0].times) == 60 * minutes * RATE
        times[minutes] = seconds(lambda: read(path))
    yardstick = seconds(
        lambda: pd.read_csv(path, sep=separator, skiprows=header.count("\n"), header=None, usecols=range(4))
    )
    hour = times[60]
    return f"an hour in {hour:.2f} s, {hour / yardstick:.2f} times pandas; {hour / times[6]:.1f} times six minutes"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, layout in HEADERS.items():
            print(f"{name}: {measure(Path(folder) / 'recording.txt', *layout)}")
    print("Targets: at most 1.5 times pandas, and about ten times as long for ten times the size.")

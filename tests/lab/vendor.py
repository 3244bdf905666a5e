"""Writes the file that a vendor's program on another PC would have recorded during a session."""

import json
from unittest import mock

import numpy as np
import pandas as pd

from affectrig.config.trigger_codes import pulse_pattern
from affectrig_experiment.simulation import sessions
from tests.lab.studies import seal_again


def simulate_seeded(study, participants):
    """A run's pulse pattern follows from its random name. Here it follows from its place in the cohort."""
    places = {}

    def pattern(run, occasion):
        return pulse_pattern(str(places.setdefault(run, len(places))), occasion)

    with mock.patch.object(sessions, "pulse_pattern", pattern):
        return list(sessions.simulate(study, participants))


def sent_markers(session):
    """As a port gets them: a code that shares a flip comes 40 ms later. Also writes those times to the journal."""
    (run,) = session.runs()
    markers, free = [], 0.0
    for event in run.entries("event"):
        sent = max(event["time"], free) + 0.0002
        markers.append(event | {"type": "marker", "port": "COM3", "sent": sent})
        free = sent + 0.04
    with run.journal_path.open("a", encoding="utf-8") as journal:
        journal.writelines(
            json.dumps({k: v for k, v in m.items() if k not in ("block", "trial")}) + "\n" for m in markers
        )
    seal_again(run.folder)
    return np.array([(marker["sent"], marker["code"]) for marker in markers])


def with_marker_errors(markers, seed, missing=0.2, extra=0.1):
    """Drops this share of the markers, and adds this share of spurious ones."""
    rng = np.random.default_rng(seed)
    strays = np.c_[
        rng.uniform(markers[0, 0], markers[-1, 0], round(extra * len(markers))), np.full(round(extra * len(markers)), 3)
    ]
    kept = np.vstack([markers[rng.random(len(markers)) >= missing], strays])
    return kept[np.argsort(kept[:, 0])]


def recording(markers, start, end, rate, ppm, style):
    """A table with EMG noise, `truth` (each sample's time on the run's clock), and the markers in this style."""
    truth = start + np.arange(int((end - start) * rate)) / (rate * (1 + ppm * 1e-6))
    codes = np.zeros(len(truth), int)
    for time, code in markers[(markers[:, 0] > start) & (markers[:, 0] < truth[-1])]:
        first = np.searchsorted(truth, time)
        codes[first : max(np.searchsorted(truth, time + 0.02), first + 1)] = code
    rng = np.random.default_rng(len(truth))
    table = pd.DataFrame({"corrugator": rng.normal(0, 8, len(truth)).round(2), "truth": truth})
    lines = {"bare": [codes > 0], "three bits": [codes >> bit & 1 for bit in range(3)], "one bit": [codes & 1]}
    for number, line in enumerate(lines.get(style, [])):
        table[f"line{number}"] = (5 * line + rng.normal(0, 0.01, len(truth))).round(3)
    if style in ("status", "masked"):
        table["Status"] = codes << 5 & 0xFF if style == "masked" else codes
    return table


def write_table(path, table):
    """The true times are written negated, since the reader would take a rising column for the file's clock."""
    table.apply(lambda column: -column if column.name == "truth" else column).to_csv(
        path, index=False, float_format="%.6f"
    )
    return path


def true_times(recording):
    return -recording.channel("truth")


def write_labchart(path, blocks, rate):
    """Each block is a table with a Status column, which becomes comments."""
    with path.open("w") as file:
        for table in blocks:
            file.write(f"Interval=\t{1 / rate} s\nChannelTitle=\tcorrugator\ttruth\nRange=\t500.0 uV\t10.000 s\n")
            codes = table["Status"].where(table["Status"].diff() != 0, 0)
            for n, (value, truth, code) in enumerate(zip(table["corrugator"], table["truth"], codes, strict=True)):
                file.write(f"{n / rate:.4f}\t{value}\t{-truth:.6f}" + f"\t#* Trigger {code}" * bool(code) + "\n")
    return path


def write_cobi(path, markers, start, end):
    """Four optodes at about 4 Hz, on a clock that begins at `start`."""
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.uniform(0.24, 0.26, int((end - start) * 4)))
    rows = ["\t".join([f"{time:.3f}", *map(str, rng.integers(900, 1000, 12))]) for time in times]
    path.write_text(
        "\n".join(
            ["fnirUSB.dll log file", "SubjectID:\tJan Kowalski", "-2\tBaseline Started", *rows, "-1\tDevice Stopped\n"]
        )
    )
    marks = [f"{time - start:.3f}\t{int(code)}\t1\n" for time, code in markers if start < time < end]
    path.with_suffix(".mrk").write_text("fnirUSB.dll marker file\n" + "".join(marks))
    return path

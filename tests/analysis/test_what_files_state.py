"""Rates, starts, units, codes and references that a file states in less usual ways."""

import csv
import io

import edfio
import mne
import numpy as np
import pandas as pd
import pytest

from affectrig import UserError, read
from affectrig.io.psychopy_quotes import with_valid_quotes
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from tests.lab.importing import imported_study, scored
from tests.lab.studies import write

RATE = 128
TIMES = np.arange(60 * RATE) / RATE
ONSETS = (10, 25, 40)
DURING = np.any([(onset <= TIMES) & (onset + 5 > TIMES) for onset in ONSETS], axis=0)


def noise(seed, size=0.001):
    return np.random.default_rng(seed).normal(0, size, len(TIMES))


@pytest.fixture
def events(tmp_path):
    write(tmp_path / "events.csv", "onset,duration\n" + "\n".join(f"{onset},5" for onset in ONSETS))
    return tmp_path / "events.csv"


def table(path, columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def test_a_column_that_keeps_the_given_rate_is_the_clock(tmp_path):
    stamps = 1000 * np.where(TIMES < 30, TIMES, TIMES + 5)
    (stream,) = read(table(tmp_path / "a.csv", {"board": stamps, "eda (uS)": 5 + TIMES / 100}), RATE)
    assert len(stream.segments) == 2 and stream.times[-1] == pytest.approx(65, abs=0.02)


def test_a_rate_above_the_table_is_used(tmp_path):
    write(tmp_path / "a.txt", "# Sampling Rate (Hz):= 128.00\n# Labels:= EDA\n" + "\n".join(map(str, 5 + noise(0))))
    assert read(tmp_path / "a.txt")[0].rate == 128
    with pytest.raises(UserError, match="gives 128 Hz, and --rate says 100"):
        read(tmp_path / "a.txt", 100)


@pytest.mark.parametrize("late", [5, 5000])
def test_a_further_file_is_placed_by_its_unix_times(tmp_path, events, late):
    study = imported_study(tmp_path / "study", baseline=4)
    first = table(tmp_path / "a.csv", {"timestamp": 1.7e9 + TIMES, "skin (C)": 33 + noise(1)})
    import_file(study, "01", first, ImportOptions(events=events, channels="1=skin:temperature"))
    columns = {"timestamp": 1.7e9 + late + TIMES, "eda (uS)": 5 + np.roll(DURING, -5 * RATE) + noise(2)}
    if late > 60:
        with pytest.raises(UserError, match="holds none of its trials"):
            scored(study, table(tmp_path / "b.csv", columns), events=events)
    else:
        joined, _ = scored(study, table(tmp_path / "b.csv", columns), events=events)
        whole = table(tmp_path / "c.csv", {"time (s)": TIMES, "eda (uS)": 5 + DURING + noise(2)})
        alone, _ = scored(imported_study(tmp_path / "alone", baseline=4), whole, events=events)
        found, expected = (results.features["eda"]["skin_conductance_change"].tolist() for results in (joined, alone))
        assert found == pytest.approx(expected, abs=0.005) and min(found) > 0.5


@pytest.mark.parametrize("unit", ["", "uS"])
def test_a_resistance_never_passes_for_a_conductance(tmp_path, events, unit):
    path = table(tmp_path / "a.csv", {"time (s)": TIMES, "GSR (kOhm)": 50 + noise(0)})
    with pytest.raises(UserError, match="It is a resistance"):
        scored(imported_study(tmp_path / "study"), path, events=events, kind="eda", unit=unit)


def test_bad_annotations_are_those_that_mne_rejects(tmp_path):
    raw = mne.io.RawArray(noise(0)[None] / 100, mne.create_info(["Cz"], RATE, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([10, 25, 40], 5, ["bad blink", "Bad", "not bad"]))
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    rejected = np.isnan(raw.get_data(reject_by_annotation="NaN", verbose="error")[0, [RATE * (t + 1) for t in ONSETS]])
    assert rejected.tolist() == [True, True, False]
    assert [span.start for span in read(tmp_path / "a_raw.fif")[0].bad_spans] == list(np.array(ONSETS)[rejected])


@pytest.mark.parametrize(
    ("name", "rest", "codes"),
    [
        ("Marker", 0, [1.5, 10.5, 1.5]),
        ("Marker", -1, [1, 2, 1]),
        ("Marker", None, [300, 301, 302]),
        ("Event Marker", 0, [1, 2, 1]),
        ("Shimmer_5E8A_Event_Marker_CAL", -1, [1, 2, 1]),
    ],
)
def test_codes_are_read_as_written(tmp_path, name, rest, codes):
    held = np.array(codes)[np.searchsorted(ONSETS[1:], TIMES, side="right")]
    line = held if rest is None else np.where(DURING, held, rest)
    path = table(tmp_path / "a.csv", {"time (s)": TIMES, "eda (uS)": 5 + noise(0), name: line})
    assert [event.value for event in read(path).events] == list(map(str, codes))


@pytest.mark.parametrize(
    ("transducer", "reference", "expected"),
    [("", [], 10), ("Active Electrode", ["Fz"], 10), ("Active Electrode", [], "only 3"), ("", ["Cz"], "its own")],
)
def test_a_reference_never_erases_a_response_unasked(tmp_path, events, transducer, reference, expected):
    signals = [
        edfio.BdfSignal(
            noise(seed, 5) + 10 * DURING * (site != "Fz"),
            RATE,
            label=site,
            transducer_type=transducer,
            physical_dimension="uV",
        )
        for seed, site in enumerate(["Fz", "Cz", "Pz"])
    ]
    edfio.Bdf(signals).write(tmp_path / "a.bdf")
    measure = {"channels": "Cz", "window": [0.4, 3], "baseline": [-2, 0], "reference": reference}
    results, _ = scored(
        imported_study(tmp_path / "study", measures={"lpp": measure}), tmp_path / "a.bdf", events=events
    )
    values = results.features["measures"]["lpp"]
    if isinstance(expected, str):
        assert values.isna().all() and any(expected in note for note in results.notes)
    else:
        assert values.mean() == pytest.approx(expected, abs=1)


def test_psychopys_cells_come_back_as_it_had_them():
    cells = ['He said "no", twice', 'he said "stop"', 'one\n"two"', "plain", 'a, "b"', ""]
    # As in psychopy.data.ExperimentHandler.saveAsWideText.
    row = "".join(f'"{cell}",' if "," in cell or "\n" in cell else f"{cell}," for cell in cells)
    text = with_valid_quotes(f"a,b,c,d,e,psychopyVersion,\n{row}\n")
    assert list(csv.reader(io.StringIO(text)))[1] == [*cells, ""]
    saved_again = io.StringIO()
    csv.writer(saved_again).writerows([[*"abcde", "psychopyVersion"], cells])
    assert with_valid_quotes(saved_again.getvalue()) == saved_again.getvalue()


def test_a_row_that_holds_only_an_event_is_no_sample(tmp_path):
    rows = [f"2024-01-01 10:00:{time:06.3f},{800 + n % 7},{800 + n % 5}," for n, time in enumerate(TIMES)]
    rows.insert(10 * RATE + 1, "2024-01-01 10:00:10.000,,,/Marker/1")
    contents = read(write(tmp_path / "a.csv", "\n".join(["TimeStamp,RAW_TP9,RAW_AF7,Elements", *rows])))
    assert contents[0].samples.shape == (len(TIMES), 2) and np.isfinite(contents[0].samples).all()
    assert contents.events == [(pytest.approx(10, abs=0.002), "/Marker/1")]
